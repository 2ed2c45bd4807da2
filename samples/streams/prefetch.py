"""Copies the next batch on a side stream while the current one is in use, and times the loop with events."""

import torch
from torch.cuda import nvtx


class Prefetcher:
    def __init__(self, batches):
        self.batches = batches
        self.stream: torch.cuda.Stream = torch.cuda.Stream()

    def upload(self, batch):
        with torch.cuda.stream(self.stream), nvtx.range("upload"):
            on_card = batch.to(torch.cuda.current_device(), non_blocking=True)
            return on_card, self.stream.record_event()

    def __iter__(self):
        pending = self.upload(self.batches[0])
        for following in [*self.batches[1:], None]:
            batch, arrived = pending
            if following is not None:
                pending = self.upload(following)
            torch.cuda.current_stream().wait_event(arrived)
            batch.record_stream(torch.cuda.current_stream())
            yield batch


def main():
    batches = [torch.full((256, 256), float(number)).pin_memory() for number in range(1, 5)]
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    total = torch.zeros((), device="cuda")

    start.record()
    for batch in Prefetcher(batches):
        total += (batch @ batch).mean()
    end.record()
    torch.cuda.synchronize()

    print("total:", total.item())
    print("timed:", start.elapsed_time(end) > 0)
    print("back on the default stream:", torch.cuda.current_stream() == torch.cuda.default_stream())


if __name__ == "__main__":
    main()
