import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests.browser.app import free_port
from tests.training import tiny

pytestmark = pytest.mark.slow


def test_two_processes_train_what_one_does_with_twice_the_accumulation(cli, workspace):
    tiny.add(workspace, "talks", tiny.dialogues())
    settings = {"vocabulary": 400, "holdout": 0, "width": 16, "batch_size": 2, "epochs": 2}
    train = ["train", "gru", "--data", "talks", *(f"--set={k}={v}" for k, v in settings.items())]
    cli(*train, "--name", "alone", "--set", "accumulation=2")
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    done = subprocess.run(
        [
            *launch,
            f"--main_process_port={free_port()}",
            "-m",
            "coherence",
            *train,
            "--name",
            "team",
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert len(workspace.jobs.all("train")) == 2
    alone, team = (
        load_file(workspace.systems.folder(n) / "model.safetensors") for n in ("alone", "team")
    )
    torch.testing.assert_close(team, alone, atol=1e-4, rtol=0)
