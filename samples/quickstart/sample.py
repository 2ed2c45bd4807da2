"""Trains a bigram model on one sentence, and samples from it with the Gumbel trick."""

import torch
from torch import nn

TEXT = "the quick brown fox jumps over the lazy dog. "
DEVICE = "cuda"


def gumbel(shape, generator):
    noise = torch.rand(shape, dtype=torch.float64, generator=generator).to("cuda")
    return noise.log_().neg_().log_().neg_()


def main():
    torch.manual_seed(0)
    letters = sorted(set(TEXT))
    tokens = torch.tensor([letters.index(letter) for letter in TEXT], device=DEVICE)
    model = nn.Embedding(len(letters), len(letters)).cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3)
    for step in range(41):
        loss = nn.functional.cross_entropy(model(tokens), tokens.roll(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    generator = torch.Generator().manual_seed(1)
    token = torch.zeros((), dtype=torch.long, device="cuda:0")
    text = ""
    for _ in range(40):
        token = (model(token) + gumbel(len(letters), generator)).argmax()
        text += letters[token]
    print(text)


if __name__ == "__main__":
    main()
