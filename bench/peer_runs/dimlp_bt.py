"""dimlpfidex's bagged networks (dimlpBT) and its rules for them (densCls). Writing the input files is not timed."""

import re
import time
from pathlib import Path

import numpy as np
from dimlpfidex import dimlp


def time_tool(tool, arguments):
    start = time.process_time()
    if tool(arguments) != 0:
        raise RuntimeError(Path("console.txt").read_text())
    return time.process_time() - start


def read_networks(inputs, hidden, classes):
    """Each network's layers as boxwood saves them: a row of weights for each source, then one of biases."""
    networks = []
    for text in re.split(r"Network \d+", Path("dimlpBT.wts").read_text())[1:]:
        sizes = [inputs, inputs, hidden, hidden * inputs, classes, classes * hidden]
        parts = np.split(np.array(text.split(), float), np.cumsum(sizes)[:-1])
        layers = [
            np.vstack([weights.reshape(len(biases), -1).T, biases])
            for biases, weights in zip(parts[::2], parts[1::2], strict=True)
        ]
        networks.append(dict(zip(["diagonal", "hidden", "output"], (layer.tolist() for layer in layers), strict=True)))
    return networks


def run(job):
    """`train` and `test` are standardised, and `y` counts from 0."""
    train, classes = job["train"], job["y"].max() + 1
    np.savetxt("train.txt", train, fmt="%.9g")
    np.savetxt("test.txt", job["test"], fmt="%.9g")
    np.savetxt("classes.txt", np.eye(classes)[job["y"]], fmt="%d")
    common = "--train_data_file train.txt --train_class_file classes.txt --console_file console.txt "
    common += f"--root_folder . --nb_attributes {train.shape[1]} --nb_classes {classes} "
    training = f"--hidden_layers {job['hidden']} --nb_dimlp_nets {job['networks']} --nb_epochs {job['epochs']} --seed 1"
    result = {"training_seconds": time_tool(dimlp.dimlpBT, common + training)}
    result["networks"] = read_networks(train.shape[1], job["hidden"], classes)

    common += "--weights_file dimlpBT.wts --hidden_layers_file hidden_layers.out "
    np.savetxt("unknown.txt", np.eye(classes)[[0] * len(job["test"])], fmt="%d")  # densCls requires test classes
    time_tool(dimlp.densCls, common + "--test_data_file test.txt --test_class_file unknown.txt")
    result["predictions"] = np.loadtxt("densClsTest.out").argmax(axis=1)
    if job.get("extract"):
        rules = "--with_rule_extraction true --global_rules_outfile rules.txt"
        result["extraction_seconds"] = time_tool(dimlp.densCls, common + rules)
        result["text"] = Path("rules.txt").read_text()
    return result
