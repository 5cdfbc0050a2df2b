"""Which samples each rank gets, batch by batch. As a script, it asks torch and accelerate themselves."""

import json
import sys

# A sampler, the data set's size, the ranks and the batch size; and for each rank, its batches.
Request = tuple[str, int, int, int]
Batches = list[list[list[int]]]
SAMPLERS = (
    *("DistributedSampler", "DistributedSampler, drop_last", "strided, no padding"),
    *("accelerate", "accelerate, uneven", "blocks", "blocks, no padding", "no sampler"),
)


def modelled(sampler: str, size: int, world: int, batch: int) -> Batches:
    unit = world * (batch if sampler == "accelerate" else 1)
    total = size // world * world if "drop_last" in sampler else size
    if sampler in ("DistributedSampler", "accelerate", "blocks"):
        total += -size % unit
    order = [position % size for position in range(total)]
    if sampler.startswith("accelerate"):
        batches = _batches(order, batch)
        return [batches[rank::world] for rank in range(world)]
    if sampler.startswith("blocks"):
        block = -(-size // world)
        return [_batches(order[rank * block : (rank + 1) * block], batch) for rank in range(world)]
    return [_batches(order if sampler == "no sampler" else order[r::world], batch) for r in range(world)]


def real(sampler: str, size: int, world: int, batch: int) -> Batches:
    from accelerate.data_loader import BatchSamplerShard
    from torch.utils.data import BatchSampler, DistributedSampler

    if sampler.startswith("DistributedSampler"):
        options = {"shuffle": False, "drop_last": "drop_last" in sampler}
        shards = (DistributedSampler(range(size), world, rank, **options) for rank in range(world))
        return [list(BatchSampler(shard, batch, drop_last=False)) for shard in shards]
    if sampler.startswith("accelerate"):
        batches, even = BatchSampler(range(size), batch, drop_last=False), sampler == "accelerate"
        return [list(BatchSamplerShard(batches, world, rank, even_batches=even)) for rank in range(world)]
    return modelled(sampler, size, world, batch)


def _batches(samples: list[int], batch: int) -> list[list[int]]:
    return [samples[start : start + batch] for start in range(0, len(samples), batch)]


if __name__ == "__main__":
    json.dump([real(*request) for request in json.load(sys.stdin)], sys.stdout)
