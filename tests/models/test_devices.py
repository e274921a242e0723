import pytest
import torch

from edgewalk.errors import InputError
from edgewalk.models import devices


@pytest.fixture
def one_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_compute_on", lambda device: None)


@pytest.fixture
def old_gpu(one_gpu, monkeypatch):
    def fail(device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")

    monkeypatch.setattr(devices, "_compute_on", fail)


def test_a_working_gpu_is_used_unless_the_cpu_is_asked_for(one_gpu):
    assert [devices.training_device(name, 1).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]
    assert devices.training_device("cpu", 2).type == "cpu"


@pytest.mark.parametrize("accelerator", ["auto", "cuda"])
def test_more_devices_than_gpus(accelerator, one_gpu):
    with pytest.raises(InputError, match="has 1; use devices=1, or accelerator=cpu"):
        devices.training_device(accelerator, 2)


def test_a_gpu_that_torch_cannot_use(old_gpu, capsys):
    assert devices.training_device("auto", 1).type == "cpu"
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("Training on the CPU") and "no kernel image" in line and "install a build" in line
    with pytest.raises(InputError, match=r"too old.*or use accelerator=cpu"):
        devices.training_device("cuda", 1)
    with pytest.raises(InputError, match=r"too old.*or use --device cpu"):
        devices.check_device("cuda")
