"""Captures one step of a recurrence in a CUDA graph, and replays it on new inputs."""

import torch


def step(state, inputs, weight):
    state.copy_(torch.tanh(state @ weight + inputs))
    return state.sum()


def main():
    weight = torch.linspace(-0.5, 0.5, 64, device="cuda").view(8, 8)
    state, inputs = torch.zeros(2, 8, device="cuda"), torch.zeros(2, 8, device="cuda")

    # Libraries set themselves up on first use, which must not happen during a capture.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(state, inputs, weight)
    torch.cuda.current_stream().wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(cuda_graph=graph):
        capturing = torch.cuda.is_current_stream_capturing()
        total = step(state, inputs, weight)
    print("was capturing:", capturing)

    eager_state = torch.zeros_like(state)
    for value in (0.1, -0.3, 0.2):
        inputs.fill_(value)
        graph.replay()
        print(f"replayed {total.item():.4f}, eager {step(eager_state, inputs, weight).item():.4f}")


if __name__ == "__main__":
    main()
