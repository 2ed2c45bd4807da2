"""Trains a small residual CNN to tell four kinds of stripe apart, and reloads it from a checkpoint."""

import io

import torch
import torch.nn.functional as F
from torch import nn, optim
from torch.utils.data import DataLoader, Dataset, random_split


class Stripes(Dataset):
    """Noisy images with one bright row, column or diagonal."""

    def __init__(self, count, size=12):
        self.labels = torch.randint(4, (count,))
        self.images = torch.randn(count, 1, size, size) * 0.5
        row = torch.zeros(size, size)
        row[size // 2] = 1
        self.patterns = [row, row.t(), torch.eye(size), torch.flip(torch.eye(size), [0])]

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        label = int(self.labels[index])
        return self.images[index] + self.patterns[label], label


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.norm(self.conv(x))
        out += x
        return self.relu(out)


def network():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        Residual(8),
        nn.AvgPool2d(3, stride=2, padding=1),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(72, 4),
    )


def evaluate(model, loader, device):
    model.eval()
    loss, correct = 0.0, 0
    with torch.no_grad():
        for images, labels in loader:
            images, labels = images.to(device), labels.to(device)
            scores = F.log_softmax(model(images), dim=1)
            loss += F.nll_loss(scores, labels, reduction="sum").item()
            _, predicted = scores.max(1)
            correct += (predicted == labels).sum().item()
    return loss / len(loader.dataset), correct


def main():
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    training, held_out = random_split(Stripes(160), [0.8, 0.2])
    batches = DataLoader(training, batch_size=16, shuffle=True)
    checks = DataLoader(held_out, batch_size=10)
    model = network().to(device)
    criterion = nn.CrossEntropyLoss(label_smoothing=0.05)
    optimizer = optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=5e-4)
    schedule = optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.5)
    for epoch in range(3):
        model.train()
        for images, labels in batches:
            loss = criterion(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"epoch {epoch} loss {loss.item():.6f}")
        schedule.step()

    checkpoint = io.BytesIO()
    torch.save(model.state_dict(), checkpoint)
    checkpoint.seek(0)
    reloaded = network().to(device)
    reloaded.load_state_dict(torch.load(checkpoint, map_location=device))
    loss, correct = evaluate(reloaded, checks, device)
    print(f"held out loss {loss:.6f}, {correct} of {len(held_out)} right")


if __name__ == "__main__":
    main()
