import numpy as np
import pandas as pd
import pytest
import torch


@pytest.fixture
def planted():
    """The target follows one number and one category. Two other columns are noise."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": random.normal(size=240),
            "size": random.uniform(-1, 1, 240),
            "shop": random.choice(["north", "south"], 240),
            "colour": random.choice(["red", "green", "blue"], 240),
        }
    )
    return X, (2 * X["size"] + np.where(X["colour"] == "red", 1.6, -0.8)).to_numpy()


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """A folder of tiny untrained TabPFN and TabICL networks, under the real files' names."""
    from tabicl._model.tabicl import TabICL  # the package has no public way to make a network
    from tabpfn.architectures import ARCHITECTURES

    from tabtranselu.baselines import tabicl, tabpfn

    folder, generator = tmp_path_factory.mktemp("weights"), torch.Generator().manual_seed(0)

    def save(owner, network, config, **more):
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter, std=0.3, generator=generator)
        state = {"config": config, "state_dict": network.state_dict() | more}
        torch.save(state, folder / owner.WEIGHTS[1])

    architecture = ARCHITECTURES["tabpfn_v2"]
    bins = {
        "criterion.borders": torch.linspace(-3, 3, 9),
        "criterion.losses_per_bucket": torch.zeros(8),
    }
    for owner, classes, more in (
        (tabpfn.TabPFNClassifier, 10, {}),
        (tabpfn.TabPFNRegressor, 0, bins),
    ):
        config = {"emsize": 16, "nlayers": 1, "nhead": 2, "num_buckets": 8}
        config["max_num_classes"] = classes
        network = architecture.get_architecture(architecture.parse_config(config)[0])
        save(owner, network, config, **more)
    small = {"embed_dim": 16, "num_quantiles": 99, "col_num_inds": 4}
    for part in "col", "row", "icl":
        small |= {f"{part}_num_blocks": 1, f"{part}_nhead": 2}
    for owner, classes in (tabicl.TabICLClassifier, 10), (tabicl.TabICLRegressor, 0):
        save(owner, TabICL(**small, max_classes=classes), small | {"max_classes": classes})
    return folder
