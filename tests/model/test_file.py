"""The `.pnlm` file: what is in it, and what happens when it is not what it should be."""

import io
import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from pytest import approx
from safetensors.torch import load, save

import pnlm
from pnlm import PnlmError
from pnlm.alignment import STAGES
from pnlm.api import public_model
from pnlm.audit import confusion, gallery
from pnlm.audit.run import kept_audits
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.model.file import FORMAT_VERSION, model_bytes, read_model
from pnlm.training.codebook import least_sure, random_sample, updated

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = FIXTURES / "version-1.pnlm"


class Parts:
    """A model file, opened up to be changed."""

    def __init__(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self.description = json.loads(archive.read("model.json"))
            self.tensors = load(archive.read("tensors.safetensors"))
            self.rows = [json.loads(line) for line in archive.read("texts.jsonl").splitlines()]
            self.as_stored = {name: archive.read(name) for name in archive.namelist()}

    def packed(self):
        rows = "".join(json.dumps(row) + "\n" for row in self.rows)
        parts = {"model.json": json.dumps(self.description), "tensors.safetensors": save(self.tensors)}
        return zipped(self.as_stored | parts | {"texts.jsonl": rows})


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def read(content):
    return public_model(read_model(io.BytesIO(content), "given.pnlm"))


def use(model):
    """What the pages do with a model before they need its encoder."""
    for staged in map(model.at, STAGES):
        json.dumps(explain(staged, encoded_test_row(staged, 0)).to_dict(), allow_nan=False)
    assert model.record.baselines.keys() >= {"majority", "logistic_regression"}
    gallery(model)
    confusion(model)


@pytest.fixture
def parts():
    return Parts(VERSION_1.read_bytes())


def test_the_file_is_json_safetensors_and_texts_and_pickle_is_never_asked(tiny_model, tmp_path, monkeypatch):
    model = tiny_model()
    for name in ("pickle.dump", "pickle.dumps", "pickle.load", "pickle.loads", "torch.save", "torch.load"):
        monkeypatch.setattr(name, None)
    model.save(tmp_path / "model.pnlm")
    assert read_model(tmp_path / "model.pnlm").labels == model.labels
    with zipfile.ZipFile(tmp_path / "model.pnlm") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".jsonl", ".safetensors"}
    saved = Parts((tmp_path / "model.pnlm").read_bytes())
    assert saved.description["version"] == FORMAT_VERSION
    assert tuple(row["text"] for row in saved.rows) == model.corpus.texts


@pytest.mark.parametrize(
    ("failure", "seen_as"),
    [(OSError(28, "No space left on device"), PnlmError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_save_that_fails_halfway_leaves_the_old_file_and_nothing_else(
    tiny_model, tmp_path, monkeypatch, failure, seen_as
):
    def fail(tensors):
        raise failure

    file = tmp_path / "model.pnlm"
    file.write_bytes(VERSION_1.read_bytes())
    monkeypatch.setattr("pnlm.model.file.save", fail)
    with pytest.raises(seen_as):
        tiny_model().save(file)
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == VERSION_1.read_bytes()


def test_a_version_1_file_still_answers_as_it_did():
    expected = json.loads((FIXTURES / "version-1.json").read_text(encoding="utf-8"))
    model = pnlm.load(VERSION_1)
    assert model.labels == expected["labels"]
    assert list(model.head.names) == expected["names"]
    for staged in map(model.at, STAGES):
        found, stored = staged.probabilities(staged.held_out["test"]), expected["stages"][staged.stage]
        assert torch.allclose(found, torch.tensor(stored["probabilities"], dtype=found.dtype), atol=1e-5)
        assert [list(answer) for answer in staged.test_answers(range(len(found)))] == stored["predicted"]
    states = torch.linspace(-1, 1, 3 * model.pooling.spec.hidden).view(1, 3, -1)
    assert model.pooling(states, torch.ones(1, 3, dtype=torch.bool)).flatten().tolist() == approx(
        expected["pooled_ramp"], abs=1e-4
    )


def test_a_version_2_file_still_reads_a_new_text_as_it_did():
    expected = json.loads((FIXTURES / "version-2.json").read_text(encoding="utf-8"))
    model = pnlm.load(FIXTURES / "version-2.pnlm")
    for stage, probabilities in expected["probabilities"].items():
        assert model.at(stage).predict_proba([expected["text"]])[0].tolist() == approx(probabilities, abs=2e-4)


@pytest.mark.parametrize("name", ["version-2-vote", "version-3"])
def test_a_stored_vote_still_explains_as_it_did_also_once_saved_again(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))
    model = pnlm.load(FIXTURES / f"{name}.pnlm")
    for found in (staged.explain(expected["text"]) for staged in (model, read(model_bytes(model)))):
        assert list(found.probabilities.values()) == approx(expected["probabilities"], abs=1e-4)
        assert {item.name: item.share for item in found.by_contribution} == approx(expected["shares"], abs=1e-4)


def test_a_version_4_file_still_holds_its_source_and_is_reviewed_without_its_encoder():
    expected = json.loads((FIXTURES / "version-4.json").read_text(encoding="utf-8"))
    model = pnlm.load(FIXTURES / "version-4.pnlm")
    assert torch.allclose(
        model.probabilities(model.held_out["test"]).float(), torch.tensor(expected["probabilities"]), atol=1e-4
    )
    assert list(model.review().topic) == expected["topics"]
    assert set(model.corpus.source.texts) - set(model.corpus.texts) == {expected["skipped"]}


@pytest.mark.parametrize(("name", "columns"), [("version-5", []), ("version-5-folds", ["topic"])])
def test_a_version_5_file_still_holds_its_record_its_row_ids_and_its_findings(name, columns):
    expected = json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))
    stored = pnlm.load(FIXTURES / f"{name}.pnlm")
    for model in (stored, read(model_bytes(stored, with_columns=True))):
        record, source = model.record, model.corpus.source
        found = {
            "test_score": model.test_score(),
            "score_title": model.score_title,
            "class_factors": list(record.class_factors),
            "own_test": model.corpus.own_test,
            "names_symbols": model.encoder.names_symbols,
            "data_digest": record.data_digest,
            "torch": record.versions["torch"],
            "arguments": record.arguments,
            "ids": list(source.ids),
            "gap": kept_audits(model)["trained"].values["gap_max"].value,
            "first_spot": model.map.texts[0].tolist(),
        }
        assert found == {key: expected[key] for key in found} and source.other_columns == columns
        probabilities = model.probabilities(model.held_out["test"]).float()
        assert torch.allclose(probabilities, torch.tensor(expected["probabilities"]), atol=1e-4)
    if stored.encoder.tuned:
        assert stored.predict_proba([expected["text"]])[0].tolist() == approx(expected["answer"], abs=2e-4)


def test_a_version_5_model_from_a_codebook_still_has_its_queues_and_takes_labels():
    expected = json.loads((FIXTURES / "version-5-codebook.json").read_text(encoding="utf-8"))
    model = pnlm.load(FIXTURES / "version-5-codebook.pnlm")
    assert expected == {
        "definitions": list(map(list, model.corpus.definitions)),
        "labelled": list(model.corpus.train.texts),
        "least_sure": least_sure(model),
        "random_sample": random_sample(model),
    }
    assert len(updated(model, {expected["least_sure"][0]: "mixed"}).head) == len(model.head) + 1


def test_findings_are_dropped_when_another_program_has_changed_the_model():
    parts = Parts((FIXTURES / "version-5.pnlm").read_bytes())
    assert read(zipped(parts.as_stored)).findings.tensors
    parts.tensors["refit.weights"] += 1
    assert not read(parts.packed()).findings.tensors


@pytest.mark.parametrize(
    "damage",
    [
        lambda source: source["rows"].reverse(),
        lambda source: source["table"]["cells"]["topic"].pop(),
        lambda source: source["table"].update(text_columns=["absent"]),
        lambda source: source["table"].update(label_columns=[]),
        lambda source: source["table"]["splits"].__setitem__(0, "elsewhere"),
    ],
)
def test_a_source_that_disagrees_with_the_rows_is_damage(damage):
    with zipfile.ZipFile(FIXTURES / "version-4.pnlm") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    damage(source := json.loads(members["source.json"]))
    with pytest.raises(PnlmError, match="is damaged"):
        read(zipped(members | {"source.json": json.dumps(source)}))


def test_an_older_vote_can_still_be_edited():
    editor = pnlm.Editor(pnlm.load(FIXTURES / "version-2-vote.pnlm"))
    editor.remove("P0")
    editor.swap("P1", editor.candidates("P1")[0].text)
    editor.write("Worth it.", "positive")
    editor.refit()
    edited = read(model_bytes(editor.model))
    assert edited.distinct_stages() == [STAGES] and edited.explain("Worth it.").by_distance[0].written


def test_the_version_1_file_names_no_folder(parts):
    assert not any(slash in json.dumps(parts.description, ensure_ascii=False) for slash in "/\\")


def test_a_file_cut_off_anywhere_is_refused():
    content = VERSION_1.read_bytes()
    for size in [*range(4, len(content), len(content) // 50), len(content) - 1]:
        with pytest.raises(PnlmError, match=r"given\.pnlm is damaged"):
            read(content[:size])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"text,label\ngood,positive\n",
        b"\x80\x04K\x01.",
        zipped({"archive/data.pkl": b"\x80\x04K\x01."}),
        zipped({"model.json": '{"format": "layers-model"}'}),
        zipped({"model.json": "[]"}),
    ],
    ids=["empty", "a table", "a pickle", "a torch checkpoint", "another format", "a list"],
)
def test_a_foreign_file_is_called_that(content):
    with pytest.raises(PnlmError, match="not a PNLM model"):
        read(content)


@pytest.mark.parametrize("name", ["../outside.txt", "/outside.txt", "..\\outside.txt"])
def test_a_part_that_names_a_path_outside_the_file_is_refused(name):
    with zipfile.ZipFile(VERSION_1) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with pytest.raises(PnlmError, match="its parts are not a model's"):
        read(zipped(members | {name: "text"}))


def test_a_newer_version_asks_for_an_update(parts):
    parts.description = {"format": parts.description["format"], "version": FORMAT_VERSION + 1}
    with pytest.raises(PnlmError, match=r"newer.*Update"):
        read(parts.packed())


def test_an_architecture_unknown_here_asks_for_an_update(parts):
    parts.description["arch"]["name"] = "protofuture"
    with pytest.raises(PnlmError, match=r"given\.pnlm.*protofuture.*Update"):
        read(parts.packed())


def test_a_small_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setenv("PNLM_MAX_MODEL_MB", "1")
    with pytest.raises(PnlmError, match=r"limit of 1 MB.*PNLM_MAX_MODEL_MB"):
        read(zipped({"model.json": " " * 2**21}))


def test_a_fine_tuned_encoder_counts_towards_the_limit_only_if_it_is_compressed(monkeypatch):
    model = pnlm.load(FIXTURES / "version-2.pnlm")
    tuned = replace(model.encoder.tuned, weights={**model.encoder.tuned.weights, "large": torch.zeros(2**19)})
    content = model_bytes(replace(model, encoder=replace(model.encoder, tuned=tuned)))
    monkeypatch.setenv("PNLM_MAX_MODEL_MB", "1")
    assert read(content).encoder.tuned == tuned
    with pytest.raises(PnlmError, match="limit of 1 MB"):
        read(zipped(Parts(content).as_stored))


@pytest.mark.parametrize("setting", [{"revision": "../main"}, {"revision": 7}, {"pooling": "sum"}, {"lowercase": "no"}])
def test_the_encoders_settings_are_checked(parts, setting):
    parts.description["encoder"] |= setting
    with pytest.raises(PnlmError, match="is damaged"):
        read(parts.packed())


@pytest.mark.parametrize("version", [1, 3])
def test_every_tensor_is_checked(version):
    parts = Parts((FIXTURES / f"version-{version}.pnlm").read_bytes())
    for name, tensor in list(parts.tensors.items()):
        wrong = [tensor[None], tensor.to(torch.int8), None]
        if tensor.dim():
            wrong.append(tensor[1:] if len(tensor) > 1 else tensor[:, 1:])
        filler = [torch.nan, torch.inf] if tensor.is_floating_point() else [-2, 2**40]
        for changed in [*wrong, *(torch.full_like(tensor, value) for value in filler)]:
            parts.tensors[name] = changed
            if changed is None:
                del parts.tensors[name]
            with pytest.raises(PnlmError, match="damaged"):
                read(parts.packed())
        parts.tensors[name] = tensor
    use(read(parts.packed()))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("version",), "1"),
        (("version",), 0),
        (("arch", "fields", "epsilon"), 0),
        (("arch", "fields", "epsilon"), -0.5),
        (("arch", "fields", "epsilon"), float("nan")),
        (("encoder", "window"), -1),
        (("pooling", "kind"), "max"),
        (("pooling", "hidden"), 10**12),
        (("data", "labels", 0), "positive"),
        (("captions", "fa", 0), 10**6),
        (("captions", "refit", 0), {"text": ["a", "pair"], "labels": ["positive"]}),
        (("record", "baselines"), {}),
        (("record", "baselines", "majority", "accuracy"), float("nan")),
        (("record", "history", 0, "loss"), float("inf")),
    ],
    ids=str,
)
def test_a_description_that_makes_no_sense_is_refused(parts, path, value):
    place = parts.description
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with pytest.raises(PnlmError, match="damaged"):
        read(parts.packed())


@pytest.mark.parametrize("labels", [[], [99], [-1], [0]], ids=["none", "too high", "negative", "all of one class"])
def test_rows_with_impossible_labels_are_refused(parts, labels):
    parts.rows = [row | {"labels": labels} for row in parts.rows]
    with pytest.raises(PnlmError, match="damaged"):
        read(parts.packed())


def test_changed_bytes_give_a_message_or_the_same_model():
    content, dice = VERSION_1.read_bytes(), random.Random(0)
    expected = model_bytes(read(content))
    directory = content.index(b"PK\x01\x02")  # no checksum covers the zip's own headers
    places = [*range(40), *range(directory, len(content)), *dice.sample(range(directory), 100)]
    for place in places:
        changed = bytearray(content)
        changed[place] ^= dice.randrange(1, 256)
        try:
            model = read(changed)
        except PnlmError:
            continue
        assert model_bytes(model) == expected


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, 99])
def test_a_wrong_compression_method_gives_a_message(method):
    content = bytearray(VERSION_1.read_bytes())
    content[content.rindex(b"PK\x01\x02") + 10] = method
    with pytest.raises(PnlmError, match="damaged"):
        read(content)


@pytest.mark.parametrize("version", [1, 3])
def test_changed_values_give_a_message_or_a_model_that_works(version):
    content, dice = (FIXTURES / f"version-{version}.pnlm").read_bytes(), random.Random(0)
    values = [None, True, -1, 0, 2, 10**30, 0.5, float("nan"), "", "text", [], [0], ["a", "b"], {}]
    for _ in range(300):
        parts = Parts(content)
        place = dice.choice([parts.description] * 4 + [parts.rows])
        while True:
            key = dice.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key]) or dice.random() < 0.15:
                break
            place = place[key]
        place[key] = dice.choice(values)
        try:
            model = read(parts.packed())
        except PnlmError:
            continue
        use(model)
