import zipfile

import numpy as np
import pandas as pd
import pytest
from brian2 import Hz, ms

from spikewright.datasets import load, table_cells, tables, workbooks

ROWS = "subject,label,x1,x2,x3\nAnn,é,1.5,-2,3\nBo,b,4,5.25,6\nBo,é,7,8,900\n"
MOMENTS = "Time (ms),C3,C4\n0,1.5,-2\n4,4,5.25\n8,7,8\n"
SPIKES = "trial,label,unit,time\n1,a,10,0.003\n1,a,2,0.001\n1,b,2,0\n2,a,10,0.002\n"
HABITS = {
    "clean": lambda text: text,
    "european": lambda text: text.replace(",", ";").replace(".", ","),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Study 4, day 2\n\n" + text,
    "comments": lambda text: "# rate: 250\n" * 60 + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "tabs": lambda text: text.replace(",", "\t").replace(".", ","),
    "decomposed": lambda text: text.replace("é", "e\u0301", 1).replace("-", "\u2212"),
    "index": lambda text: "".join(
        f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(text.splitlines())
    ),
    "notes": lambda text: text.replace("\n", ",Notes\n"),
}


@pytest.fixture
def read(files):
    return lambda text, **options: load(files({"A.CSV": text}) / "A.CSV", **options)


@pytest.mark.parametrize("habit", HABITS)
def test_tables_as_people_save_them(read, habit):
    data = read(HABITS[habit](ROWS))
    assert np.asarray(data.X)[..., 0].tolist() == [[1.5, -2, 3], [4, 5.25, 6], [7, 8, 900]]
    assert (data.y.tolist(), data.groups.tolist()) == (["é", "b", "é"], ["Ann", "Bo", "Bo"])
    data = read(HABITS[habit](MOMENTS))
    assert data.X[0].tolist() == [[1.5, -2], [4, 5.25], [7, 8]]
    assert (data.X.rate, data.X.channels, data.y) == (250, ("C3", "C4"), None)


@pytest.mark.parametrize(
    "text",
    [
        "3.5\n-1\n2.05\n",
        "EEG (uV)\n3,5\n-1\n2,05\n",
        "3,5\r\n-1\r\n2,05",
        "Run 2\n\n 3.5\n-1\n2.05",
    ],
)
def test_one_column(read, text):
    assert read(text).X[0][:, 0].tolist() == [3.5, -1, 2.05]


def test_a_comma_that_may_part_columns_is_asked_about(read):
    with pytest.raises(ValueError, match="may be one number or two; give decimal="):
        read(text := "3,5\n1,25\n2,5\n")
    assert read(text, decimal="comma").X[0].tolist() == [[3.5], [1.25], [2.5]]
    assert read(text, decimal="point").X[0].tolist() == [[3, 5], [1, 25], [2, 5]]


@pytest.mark.parametrize(
    ("text", "options", "rate"),
    [
        (MOMENTS.replace(" (ms)", ""), {}, None),
        (MOMENTS.replace("C3,C4", "1,2"), {}, 250),
        (MOMENTS.replace(" (ms)", ""), {"unit": "ms"}, 250),
        (MOMENTS.replace(" (ms)", ""), {"rate": 250 * Hz}, 250),
        (MOMENTS.replace(" (ms),C3,C4", ",C3,C4\nms,uV,uV"), {}, 250),
        ("time,a\n2020-01-01 23:59:59.5,1\n2020-01-02 00:00:00,3\n2020-01-02 00:00:00.5,2", {}, 2),
    ],
)
def test_a_rate_is_stated_or_unknown(read, text, options, rate):
    assert read(text, **options).X.rate == rate


def test_a_clock_without_a_name_is_no_channel(read):
    text = "".join(f"{row / 50} {row % 3}.5\n" for row in range(20))
    assert (read(text).X.shape, read(text, unit="s").X.rate) == ((1, 20, 1), 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MOMENTS + "12,NaN,1\n", "row 5, column 2 holds 'NaN'"),
        (MOMENTS + "12,,1\n", "row 5, column 2 is empty"),
        (MOMENTS + "\n12,3", "row 6, column 3 is empty.*cut off"),
        (MOMENTS + "12,1,2,3\n", "row 5 has more cells"),
        (MOMENTS + "16,1,2\n", "a gap or a step back at row 5"),
        ("#DIV/0!,2.5\n1.5,3\n4,2\n", "row 1, column 1 holds '#DIV/0!'"),
        ("n/a\n1.5\n0\n4\n", "row 1, column 1 holds 'n/a'"),
        ("a;b\n1,5;2\n1.234;3,5\n1;1\n", "row 3, column 1 holds '1.234'"),
        ("a\tb\n1,500\t2\n7\t3\n1\t1\n", "decimals or thousands"),
        ("1.5,,2\n3,,1\n" * 30 + "1,2,3\n", "row 61, column 2 holds"),
        (ROWS + "Cy,#N/A,1,2,3\n", "row 5 has the label '#N/A'"),
        (ROWS.replace("é", "rest", 1).replace("é", "Rest"), "'Rest' and 'rest'"),
        (ROWS.replace("subject", "site"), "the column site is no part of the series x"),
        (ROWS.replace("subject", "class"), "2 label columns"),
        ("1.5,2,3\n4,5,0\n", "axes=samples,time"),
        ("".join(f"{n % 7}.5,{n * n % 31}.5,{n % 2}\n" for n in range(40)), "give label=-1"),
        ("label,code,size\n" + "a,1,0.5\nb,2,0.7\na,1,0.1\n" * 4, r"column 2 \(code\).*label away"),
        (ROWS.replace("label", "x0").replace("é", "1").replace(",b,", ",2,"), "give label= if"),
        ("7\n1.5,2,3\n" + "4,1,2\n" * 4, "row 1"),
        ("0.1\n0.25\n0.7\n", "give unit=s"),
        (SPIKES, "give unit=s"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(read, monkeypatch, text, message):
    monkeypatch.setattr(tables, "_CHUNK_CELLS", 9)
    with pytest.raises(ValueError, match=message) as error:
        read(text)
    assert "A.CSV" in str(error.value)


def test_too_many_numbers_are_refused_before_they_are_read(read, monkeypatch):
    monkeypatch.setattr(table_cells, "MAX_VALUES", 100)
    monkeypatch.setattr(tables.Table, "chunks", None)
    with pytest.raises(ValueError, match="more than the limit of 100 numbers"):
        read("1.5\n" * 300)


def test_a_flat_channel_is_named(read):
    with pytest.warns(UserWarning, match=r"flat channels.*: Ref in .*A\.CSV"):
        read("Cz,Ref\n1.5,0\n-2,0\n3,0\n")


def test_named_features_leave_out_bookkeeping_and_other_labels(read):
    rows = [f"{n},{n + 1},{n // 6},{'ab'[n // 6]},{n % 5}.5,{n % 3}" for n in range(12)]
    data = read("\n".join(["ID,Nummer,class,kind,width,height", *rows]), label="KIND")
    assert data.X.tolist() == [[n % 5 + 0.5, n % 3] for n in range(12)]
    assert data.y.tolist() == list("aaaaaabbbbbb")


def test_rows_of_several_channels_and_rows_without_names(read):
    data = read("y,Cz_1,Cz_10,Cz_2,Pz_1,Pz_10,Pz_2\n0,1,3,2,4,6,5.5\n1,0,1,0,1,0,1\n")
    assert (data.X.channels, data.X[0].T.tolist()) == (("Cz", "Pz"), [[1, 2, 3], [4, 5.5, 6]])
    data = read("0.5 1 2 1\n3 4 5 0\n", label=-1, rate="1kHz")
    assert (data.X[1].T.tolist(), data.X.rate, data.y.tolist()) == ([[3, 4, 5]], 1000, [1, 0])
    assert read("C3,0.5,1,2\nC4,3,4,5\n", axes="channels,time").X.channels == ("C3", "C4")


@pytest.mark.parametrize("names", [range(10), np.arange(10) * 0.004])
def test_a_header_of_numbers(read, names):
    values = np.random.default_rng(0).normal(size=(3, 10)).round(3)
    text = pd.DataFrame(values, columns=names).assign(Cue=list("aba")).to_csv(index=False)
    np.testing.assert_array_equal(np.asarray(read(text, label="cue").X)[..., 0], values)
    with pytest.raises(ValueError, match=r"column 11 \(Cue\) holds text"):
        read(text)
    assert read("0,1\n0.5,1.5\n2.5,1.0\n1.5,0.5\n").X.shape == (1, 3, 2)


def test_a_row_for_each_train_and_rasters(read):
    text = "1\n0 2\n" * 30 + "0 1 2 3\n"
    counts = read(text, unit="ms", axes="samples,time").X.totals()
    assert counts.tolist() == [1, 2] * 30 + [4]
    with pytest.raises(ValueError, match="axes=channels,time if it is a unit"):
        read("1 2\n3 4\n", unit="ms")
    raster = read("label,t0,t1,t2\na,0,1,1\nb,1,0,0\n", dt="2ms", window="2ms,6ms").X
    assert (raster.totals().tolist(), raster.dt) == ([2, 0], 2 * ms)


def test_trials_below_one_another(read):
    text = "trial,label,t_ms,x,y\n1,a,0,1,2\n1,a,10,3,4\n1,a,20,5,6\n2,a,0,7,8\n2,a,10,9,0\n"
    data = read(text)
    assert (data.X.lengths.tolist(), data.X.channels, data.X.rate) == ([3, 2], ("x", "y"), 100)
    assert np.asarray(read(text, window=(10 * ms, 20 * ms), channels="y").X).tolist() == [
        [[4]],
        [[0]],
    ]
    with pytest.raises(ValueError, match=r"beyond the 0\.02 s that it has, from row 5"):
        read(text, window="0,30ms")


def test_a_row_for_each_spike(read):
    data = read(SPIKES, unit="s")
    assert data.y.tolist() == ["a", "b", "a"]
    assert np.argwhere(data.X).tolist() == [[0, 1, 0], [0, 3, 1], [1, 0, 0], [2, 2, 1]]
    data = read(SPIKES.replace("time", "time_s"), dt="2ms", window="2ms,6ms", channels=[1])
    assert (np.asarray(data.X)[..., 0].tolist(), data.X.dt) == ([[1, 0], [0, 0], [1, 0]], 2 * ms)


def test_a_column_for_each_unit(read):
    spikes = read("a,b\n-1,0.5\n2,\n", unit="ms").X
    assert np.asarray(spikes)[0].T.tolist() == [[1, 0, 0, 1], [0, 1, 0, 0]]
    with pytest.raises(ValueError, match="name the columns trial, unit and time"):
        read("1,0.5\n2,0.7\n1,0.9\n", unit="s")
    with pytest.warns(UserWarning, match="2 of 3 spikes share a bin"):
        read("0.1\n0.25\n0.7\n", unit="ms")
    with pytest.raises(ValueError, match="limit of 4 GiB; check unit="):
        read("1\n5\n1700000000\n", unit="s")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": "1ms"}, "a raster holds only 0 and 1"),
        ({"unit": "ms"}, "unit"),
        ({"events": "T1"}, "events does not apply"),
        ({"variable": "X"}, "variable does not apply"),
        ({"window": "0s,1s"}, "give rate="),
        ({"window": (-0.2, 0.5)}, "times with a unit"),
        ({"window": "1s,0s"}, "a later stop"),
        ({"rate": 0}, "positive"),
        ({"label": "kind"}, "no column 'kind'; its columns are subject, label"),
        ({"classes": "b,c"}, "classes names 'c', but the data have only b, é"),
        ({"classes": "b,b+é"}, "'b' twice"),
    ],
)
def test_an_option_is_never_ignored(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(ROWS, **options)


def test_workbooks(tmp_path, monkeypatch):
    frame, path = pd.DataFrame({"t (s)": [0, 0.5, 1], "Cz": [1.25, -3, 2]}), tmp_path / "a.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["a test"]}).to_excel(book, sheet_name="Read me", index=False)
        frame.to_excel(book, sheet_name="One", startrow=2, startcol=1)
        book.sheets["One"]["A1"] = "A title"
    assert (load(path).X[0].tolist(), load(path).X.rate) == ([[1.25], [-3], [2]], 2)
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as book:
        frame.assign(Cz=[1, None, 2]).to_excel(book, sheet_name="Two")
    with pytest.raises(ValueError, match="sheets One, Two; choose one with variable="):
        load(path)
    with pytest.raises(ValueError, match=r"a\.XLSX: row 3, column 3 is empty"):
        load(path, variable="two")
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", path.stat().st_size)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        load(path)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(ValueError, match=r"a\.XLSX: it is damaged"):
        load(path)


def test_frames():
    frame = pd.DataFrame({"a": [1.0, 3, 2]}, pd.date_range("2020", periods=3, freq="4ms"))
    assert (load(frame).X.rate, load(frame).X[0].tolist()) == (250, [[1], [3], [2]])
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 0.5]], [7, 3]).assign(kind=pd.Categorical(["u", "v"]))
    data = load(frame, label="kind")
    assert (data.X[1][:, 0].tolist(), data.y.tolist()) == ([4, 5, 0.5], ["u", "v"])
    frame.iloc[1, 0] = None
    with pytest.raises(ValueError, match="the frame: row 1, column 1 is empty"):
        load(frame, label="kind")


def test_a_typing_error_in_one_rows_label_is_named(tmp_path):
    rows = [f"{n // 6},{'ab'[n // 6 % 2]},{n % 6 / 10},{n * n % 7}" for n in range(24)]
    rows[8] = rows[8].replace("b", "bb")
    (tmp_path / "t.csv").write_text("\n".join(["trial,label,time_s,C3", *rows]))
    with pytest.raises(ValueError, match="row 10 would be a trial by itself"):
        load(tmp_path / "t.csv")
