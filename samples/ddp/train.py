"""Fits a linear model with DistributedDataParallel. The result does not depend on the number of processes."""

import argparse
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn  # Before the group exists, or its default arguments keep the group alive.
from torch.nn.parallel import DistributedDataParallel


def work(rank, args, rendezvous):
    card_index = rank % torch.cuda.device_count()
    torch.cuda.set_device(card_index)
    dist.init_process_group(args.backend, init_method=rendezvous, rank=rank, world_size=args.processes)

    torch.manual_seed(0)
    inputs = torch.randn(32, 3)
    targets = inputs @ torch.tensor([[1.0], [-2.0], [0.5]])
    inputs, targets = (tensor.chunk(args.processes)[rank].to(card_index) for tensor in (inputs, targets))
    model = DistributedDataParallel(torch.nn.Linear(3, 1).cuda(), device_ids=[card_index], output_device=card_index)

    for _ in range(5):
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.2 * parameter.grad

    mean = torch.tensor(loss.item() / args.processes, device=torch.cuda.current_device())
    dist.all_reduce(mean)
    if dist.get_backend() == "nccl":
        dist.barrier(device_ids=[torch.cuda.current_device()])
    if rank == 0:
        print(f"loss {mean.item():.3f}, weights", [round(value, 3) for value in model.module.weight[0].tolist()])

    # The group's threads end with its last reference. One of gloo's that is busy as Python exits aborts the process.
    del model
    dist.destroy_process_group()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="nccl")
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(work, (args, Path(folder, "rendezvous").as_uri()), nprocs=args.processes)


if __name__ == "__main__":
    main()
