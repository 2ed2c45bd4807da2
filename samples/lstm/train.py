"""Trains a bidirectional LSTM to tag each token of a sequence with whether it exceeds the one before."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

VOCABULARY = 10
IGNORED = -100


class Tagger(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, width, padding_idx=0)
        self.lstm = nn.LSTM(width, width, num_layers=2, dropout=0.1, bidirectional=True)
        self.classify = nn.Linear(2 * width, 2)

    def forward(self, tokens, lengths):
        packed = pack_padded_sequence(self.embed(tokens), lengths, enforce_sorted=False)
        states, _ = self.lstm(packed)
        states, _ = pad_packed_sequence(states)
        return self.classify(states)


def make_batch(size):
    lengths = torch.randint(3, 10, (size,))
    sequences = [torch.randint(1, VOCABULARY, (int(length),)) for length in lengths]
    tags = [torch.cat([torch.tensor([IGNORED]), (tokens[1:] > tokens[:-1]).long()]) for tokens in sequences]
    return pad_sequence(sequences), lengths, pad_sequence(tags, padding_value=IGNORED)


def main():
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = Tagger().to(device)
    criterion = nn.CrossEntropyLoss(ignore_index=IGNORED)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for step in range(20):
        tokens, lengths, tags = make_batch(8)
        scores = model(tokens.to(device), lengths)
        loss = criterion(scores.permute(1, 2, 0), tags.t().to(device))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        print(f"step {step} loss {loss.item():.6f}")

    model.eval()
    tokens, lengths, tags = make_batch(32)
    with torch.inference_mode():
        predicted = torch.argmax(model(tokens.to(device), lengths), dim=-1).cpu()
    print(f"{int(torch.sum(predicted == tags))} of {int(torch.sum(tags != IGNORED))} tags right")


if __name__ == "__main__":
    main()
