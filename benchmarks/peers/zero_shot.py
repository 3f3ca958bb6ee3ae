"""SetFit's zero-shot recipe at its defaults: it trains on eight copies of a sentence for each class."""

import json
import sys
import tempfile
import time

from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset

given = json.load(sys.stdin)
prefix, test = given["prefix"], given["test"]
train = get_templated_dataset(candidate_labels=given["classes"], template=prefix + given["template"], sample_size=8)
with tempfile.TemporaryDirectory() as scratch:
    model = SetFitModel.from_pretrained(given["encoder"], device="cpu")
    trainer = Trainer(model, TrainingArguments(output_dir=scratch, save_strategy="no"), train_dataset=train)
    began = time.process_time()
    trainer.train()
    trained = time.process_time()
answers = model.predict([prefix + text for text in test["text"]])
right = sum(int(found) == label for found, label in zip(answers, test["label"], strict=True))
result = {"training": trained - began, "answering": time.process_time() - trained, "accuracy": right / len(answers)}
print(json.dumps(result))
