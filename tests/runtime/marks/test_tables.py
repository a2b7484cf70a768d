"""Tables of marks as people save them, and those that `listen` writes."""

import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import Event, FfcacError
from edge_ffcac.runtime.audio.spans import Span, parse_spans
from edge_ffcac.runtime.labels import clean_label
from edge_ffcac.runtime.marks.read import Mark, marks_by_recording, read_marks
from edge_ffcac.runtime.marks.write import FORMATS, TableWriter, csv_line

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
SAME_MARKS = {
    "audacity": "1.500000\t2.250000\tdog\n83.000000\t1084.500000\tsmoke alarm\n",
    "frequencies": "1.5\t2.25\tdog\r\n\\\t300.0\t-1\r\n83\t1084.5\tsmoke alarm\r\n\\\t1\t2\r\n",
    "decimal commas": "1,5\t2,25\tdog\n83\t1084,5\tsmoke alarm",
    "tabs as spaces": "1.5  2.25  dog\n83   1084.5   smoke alarm\n",
    "raven": f"{RAVEN}Annotation\n1\tWaveform 1\t1\t1.5\t2.25\t0\t9\tdog\n1\tSpectrogram 1\t1\t1.5\t2.25\t0\t9\tdog\n"
    "2\tWaveform 1\t1\t83\t1084.5\t0\t9\tsmoke alarm\n2\tSpectrogram 1\t1\t83\t1084.5\t0\t9\tsmoke alarm\n",
    "raven's own column": f'{RAVEN}Annotation\tWho\tNotes\n1\tSpectrogram 1\t1\t1.5\t2.25\t0\t9\t\tdog\t"far\n'
    "2\tSpectrogram 1\t1\t83\t1084.5\t0\t9\t\tsmoke alarm\n",
    "excel": "\ufeffGarden, May;;\r\n;;\r\nLabel;Start (s);End (s)\r\n dog ;1,5;2,25\r\n"
    ';;\r\n"smoke alarm";83;1.084,5\r\n',
    "thousands": 'start,end,label\n1.5,2.25,dog\n83,"1,084.5",smoke alarm\n',
    "clock": "Start (mm:ss),End (mm:ss),Label\n0:01.5,00:00:02.25,dog\n1:23,18:04.5,smoke alarm\n",
    "duration": "onset_ms,duration_ms,class\n1500,750,dog\n83000,1001500,smoke alarm\n",
    "unknown headings": "Anfang;Ende;Name\n1,5;2,25;dog\n83;1084,5;smoke alarm\n",
    "quoted tabs": 'note\tstart\tend\tlabel\n"a\tb"\t1.5\t2.25\t"dog"\n\t83\t1084.5\tsmoke alarm\n',
    "joined": "start,end,label\n1.5,2.25,dog\nstart,end,label\n83,1084.5,smoke alarm\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("marks") / "marks.txt"

    def from_content(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_marks(path)

    return from_content


@pytest.mark.parametrize("form", SAME_MARKS)
def test_every_form_gives_the_same_marks(read, form):
    assert read(SAME_MARKS[form]) == [Mark(1.5, 2.25, "dog"), Mark(83, 1084.5, "smoke alarm")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no marks"),
        ("start,end,label\n", "no marks below its header"),
        ("start,end,label\n1,2,dog\n3,soon,dog\n", "row 3: the end is 'soon'"),
        ("start,end,label\n,2,dog\n4,5,dog\n", "row 2: the start is missing"),
        ("start,end,label\n1,5,2,5,dog\n", "row 2 has more cells"),
        ('start,end,label\n1,2,"dog\n3,4,cat\n', "row 2 runs on"),
        ("1,5,2,5,dog\n", "row 1: it is not clear which cells are the times"),
        ("Nr;Anfang;Ende\n1;4,5;6,5\n", "row 2: it is not clear which cells are the times"),
        ("1.x\t2\tdog\n3\t4\tdog\n", "row 1: the start is '1.x'"),
        ("start;end;label\n2.5;1,234;dog\n", "row 2: '1,234' could be over a thousand"),
        ("start,end,label,Label\n1,2,a,b\n", "two columns headed 'label'"),
        ("start,end,label\n1,2,Tür\n".encode("cp1252"), "row 2: the label .* is not in UTF-8"),
        ("start,end,label\n1,2,dog\n".encode("utf-16"), "CSV UTF-8"),
        (f"{RAVEN}Begin File\n1\tS\t1\t1\t2\t0\t9\ta.wav\n2\tS\t1\t91\t92\t0\t9\tb.wav\n", "File Offset"),
    ],
)
def test_what_is_unclear_is_named(read, content, message):
    with pytest.raises(FfcacError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*'\t,; \n"\\.:-e', "1", "234", "start", "end", "label", "view", "file", "dog"])))
def test_any_text_gives_marks_or_a_message(read, parts):
    try:
        marks = read("".join(parts))
    except FfcacError as error:
        assert "marks.txt" in str(error)
    else:
        assert marks and all(", row " in mark.where for mark in marks)


def test_the_authors_marks_of_real_recordings_are_read(data):
    names = ("finch.txt", "spinetail.txt", "warbler.Table.1.selections.txt")
    finch, spinetail, warbler = (read_marks(data / "marked" / name) for name in names)
    assert (len(finch), spinetail[1]) == (1073, Mark(0.506924, 3.041545, "CRER"))
    assert {mark.label for mark in warbler} == {"GWWA_song", "?"}


LABELS = st.sampled_from(["=1+1", "-", "@home", "007", "3/4", "7", "'tis", "'=x", '"big" dog', "a, b; c", "犬 #2"])


@given(st.sampled_from(FORMATS), st.lists(LABELS, min_size=2, max_size=4))
def test_what_is_written_reads_back_to_each_recording(read, format, labels):
    writer, files = TableWriter(format, 8000, several=True), [Path(f"/{n}/a.wav") for n in range(len(labels))]
    lines = writer.header()
    for file, label in zip(files, labels, strict=True):
        lines.append(writer.row(Event("end", 1, clean_label(label), 1.25, 2.5, 0.9, str(file), "")))
        writer.pass_recording(60.1)
    marks = read("\n".join(lines))
    found = {file: (own.start, own.end, own.label) for file, (own,) in marks_by_recording(marks, files).items()}
    assert found == {file: (1.25, 2.5, label) for file, label in zip(files, labels, strict=True)}
    assert marks_by_recording(marks, files[1:2]) == {files[1]: marks[1:2]}


def test_a_spreadsheet_is_given_no_formula():
    cells = next(csv.reader([csv_line(["=cmd|x", " +1", "1-2", "dog", "12", -1.5])]))
    assert cells == ["'=cmd|x", "' +1", "'1-2", "dog", "12", "-1.5"]


def test_marks_go_only_to_their_own_recording(tmp_path):
    ours, other = tmp_path / "ours.wav", tmp_path / "other.wav"
    other.touch()
    from_windows, renamed, of_another = (Mark(1, 2, "dog", name) for name in (r"D:\x\OURS.flac", "old.wav", str(other)))
    assert marks_by_recording([from_windows, of_another], [ours]) == {ours: [from_windows]}
    assert marks_by_recording([renamed], [ours]) == {ours: [renamed]}
    with pytest.raises(FfcacError, match="No mark is of"):
        marks_by_recording([of_another], [ours])
    with pytest.raises(FfcacError, match="do not say which"):
        marks_by_recording([Mark(1, 2, "dog")], [ours, other])


def test_times_as_they_are_typed():
    assert parse_spans("6-11, 1:05 \u2013 1:07.5 80s-81s") == [Span(6, 11), Span(65, 67.5), Span(80, 81)]
    assert parse_spans("6,5-11,5") == [Span(6.5, 11.5)]
    for text in ("6", "6-", "a-b", "1-2-3", "nan-inf", ""):
        with pytest.raises(FfcacError, match="not a stretch of time"):
            parse_spans(text)
