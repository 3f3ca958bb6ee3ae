from pnlm.data import read_data


def test_fasttext_with_several_labels(save):
    data = read_data(save("a.txt", "__label__a __label__b Both of them\nOnly one __label__b\n"))
    assert data.frame().to_dict("list") == {
        "text": ["Both of them", "Only one"],
        "label": [["a", "b"], ["b"]],
    }
