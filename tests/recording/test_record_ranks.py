from concurrent.futures import ThreadPoolExecutor

import pytest

from tracepipe.recording.storage.folders import claim_folder
from tracepipe.recording.storage.ranks import Rank, current_rank


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"RANK": "captain"}, None),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "4"}, (1, 4)),
        ({"PMI_RANK": "2", "PMI_SIZE": "4"}, (2, 4)),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, None),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_STEP_ID": "4294967290"}, None),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_STEP_ID": "0"}, (0, 8)),
        ({"SLURM_PROCID": "3", "SLURM_NTASKS": "4"}, (3, 4)),
        ({"SLURM_PROCID": "1", "SLURM_NTASKS": "2", "RANK": "9", "WORLD_SIZE": "16"}, (9, 16)),
    ],
)
def test_the_innermost_launcher_gives_the_rank(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    rank = current_rank()
    assert (rank and rank[:2]) == expected


def test_torch_distributed_outranks_the_launcher(tmp_path, monkeypatch):
    import torch.distributed as distributed

    monkeypatch.setenv("SLURM_PROCID", "3")
    distributed.init_process_group("gloo", init_method=(tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        assert current_rank()[:2] == (0, 1)
    finally:
        distributed.destroy_process_group()


def test_ranks_that_race_agree_on_the_run(tmp_path):
    def claim(number):
        return [claim_folder(tmp_path, "rope", Rank(number, 8, "job")) for _ in range(2)]

    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(claim, range(8)))

    assert claims == [[(tmp_path / f"rope/rank{n}", 1), (tmp_path / f"rope@run2/rank{n}", 2)] for n in range(8)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rope", "rope@run2"]


@pytest.mark.parametrize(
    "earlier",
    [{}, {"RANK": "0", "WORLD_SIZE": "1"}, {"RANK": "0", "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "crashed"}],
    ids=["no ranks", "fewer ranks", "a job whose rank 1 never came"],
)
def test_a_rank_does_not_fill_a_free_place_in_an_earlier_run(tmp_path, monkeypatch, earlier):
    def run_of(variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            return claim_folder(tmp_path, "rope", current_rank())[1]

    assert run_of(earlier) == 1
    assert [run_of({"RANK": rank, "WORLD_SIZE": "2"}) for rank in "10"] == [2, 2]
