"""Times a small GPT's training step as torch code on Paddle and as native Paddle, and what Paddle's own calls lose."""

import tempfile
import time
import timeit
from pathlib import Path
from runpy import run_path

import paddle

MODEL = """
WIDTH, HEADS, WORDS, LENGTH = 64, 4, 96, 32


class Block({base}):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        B, T, C = x.shape
        {attend}
        x = x + self.out(y)
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class GPT({base}):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(4)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS)

    def forward(self, tokens):
        return self.head(self.norm(self.blocks(self.words(tokens) + self.places({package}.arange(LENGTH)))))


model = GPT()
optimizer = {optimizer}


def step(tokens):
    loss = F.cross_entropy(model(tokens).reshape([-1, WORDS]), tokens.reshape([-1]))
    optimizer.{clear}()
    loss.backward()
    optimizer.step()
"""
TORCH = (
    "import porter_runtime.prefer_paddle_v2, torch\nfrom torch import nn\nimport torch.nn.functional as F\n"
    + MODEL.format(
        package="torch",
        base="nn.Module",
        optimizer="torch.optim.AdamW(model.parameters(), 1e-3)",
        clear="zero_grad",
        attend="""q, k, v = (t.view(B, T, HEADS, -1).transpose(1, 2) for t in self.qkv(self.norm1(x)).split(C, dim=2))
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).contiguous().view(B, T, C)""",
    )
)
NATIVE = "import paddle\nfrom paddle import nn\nimport paddle.nn.functional as F\n" + MODEL.format(
    package="paddle",
    base="nn.Layer",
    optimizer="paddle.optimizer.AdamW(1e-3, parameters=model.parameters())",
    clear="clear_grad",
    attend="""q, k, v = (t.reshape([B, T, HEADS, -1]) for t in self.qkv(self.norm1(x)).split(3, axis=2))
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True).reshape([B, T, C])""",
)
CALLS = {"shape": "x.shape", "reshape": "x.reshape", "stride": "x.stride(0)", "__add__": "x + x"}
# The members as they are before torch is imported.
UNTOUCHED = {name: vars(paddle.Tensor)[name] for name in CALLS}
x = paddle.ones([2])


def call_times(name: str) -> list[float]:
    """The time of a call with Paddle's own member on the class, and with the runtime's."""
    members, timer = (UNTOUCHED[name], vars(paddle.Tensor)[name]), timeit.Timer(CALLS[name], globals=globals())
    best = [1e9, 1e9]
    for at, member in list(enumerate(members)) * 500:
        setattr(paddle.Tensor, name, member)
        best[at] = min(best[at], timer.timeit(50) / 50)
    return best


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        steps = {}
        for name, source in {"native": NATIVE, "torch": TORCH}.items():
            (path := Path(folder, f"{name}_gpt.py")).write_text(source)
            steps[name] = run_path(str(path))["step"]
        for batch in (1, 8):
            tokens, best = paddle.randint(0, 96, [batch, 32]), dict.fromkeys(steps, 1e9)
            for name, step in list(steps.items()) * 60:
                start = time.process_time()
                step(tokens)
                best[name] = min(best[name], time.process_time() - start)
            ratio = best["torch"] / best["native"]
            print(f"batch of {batch}: {ratio:.2f} times native Paddle's {best['native'] * 1e3:.1f} ms")
    for name, call in CALLS.items():
        before, after = call_times(name)
        print(f"`{call}` in Paddle code: {before * 1e6:.2f} us, and {(after - before) * 1e6:+.2f} with the runtime")


if __name__ == "__main__":
    main()
