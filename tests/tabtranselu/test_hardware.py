"""What can be tested of devices without a GPU. The "meta" device stands in for one."""

import pytest
import torch

from tabtranselu import TabTranSELUClassifier, hardware


def test_a_gpu_is_used_only_when_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    default = TabTranSELUClassifier().device
    assert hardware.choose_device(default).type == hardware.predicting_device(default).type == "cpu"
    assert hardware.predicting_device("cuda:1") == torch.device("cuda:1")


@pytest.mark.parametrize("change", ["weights", "layers"])
def test_a_network_is_copied_to_a_device_once_and_never_moved(change):
    network, device = torch.nn.Sequential(torch.nn.Linear(2, 2)), torch.device("meta")
    assert hardware.on_device(network, torch.device("cpu")) is network
    copy = hardware.on_device(network, device)
    assert copy[0].weight.is_meta and network[0].weight.is_cpu
    assert hardware.on_device(network, device) is copy
    if change == "weights":
        network[0].weight.detach().zero_()
    else:
        network.append(torch.nn.ReLU())
    assert hardware.on_device(network, device) is not copy
