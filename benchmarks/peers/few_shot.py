"""SetFit at its defaults. If it is given a number of `steps`, it stops after those."""

import json
import math
import sys
import tempfile
import time

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from setfit.sampler import ContrastiveDataset

given = json.load(sys.stdin)
train, test = given["train"], given["test"]
with tempfile.TemporaryDirectory() as scratch:
    arguments = TrainingArguments(output_dir=scratch, max_steps=given["steps"] or -1)
    model = SetFitModel.from_pretrained(given["encoder"], device="cpu")
    trainer = Trainer(model, arguments, train_dataset=Dataset.from_dict(train))
    began = time.perf_counter()
    trainer.train()
    seconds = time.perf_counter() - began
pairs = len(ContrastiveDataset(train["text"], train["label"], False, sampling_strategy=arguments.sampling_strategy))
right = sum(int(found) == label for found, label in zip(model.predict(test["text"]), test["label"], strict=True))
result = {
    "seconds": seconds,
    "accuracy": right / len(test["label"]),
    "steps": trainer.st_trainer.state.global_step,
    "default_steps": math.ceil(pairs / arguments.embedding_batch_size) * arguments.embedding_num_epochs,
}
print(json.dumps(result))
