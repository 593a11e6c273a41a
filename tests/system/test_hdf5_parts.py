"""A dataset whose elements lie elsewhere is read whole, or refused with the name of what is missing."""

import os
import resource

import h5py
import numpy as np
import pytest

A = np.arange(1.0, 13).reshape(4, 3)


@pytest.fixture
def folder(tmp_path):
    """Not the directory in which commands run."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def save_virtual(path, sources, rows=4, dtype="f8", **options):
    """Each source supplies two rows."""
    layout = h5py.VirtualLayout((rows, 3), dtype)
    for k, source in enumerate(sources):
        layout[2 * k : 2 * k + 2] = source
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("A", layout, **options)


def source(name, rows=2):
    return h5py.VirtualSource(name, "A", shape=(rows, 3))


def values(cli, **options):
    return cli.json("show", "data/a.h5:/A", "--rows", 1000, **options)["values"]


def refusal(cli):
    (error,) = cli("show", "data/a.h5:/A", exit=2).stderr.splitlines()
    return error


def test_every_source_of_a_virtual_dataset_must_be_whole(cli, folder):
    save(folder / "top.h5", A=A[:2])
    save(folder / "rest.h5", A=A)
    save_virtual(folder / "a.h5", [source(str(folder / "moved" / "top.h5")), source("rest.h5", 4)[2:]])
    assert values(cli) == A.tolist()
    save(folder / "rest.h5", A=A[:3])
    assert "rest.h5:A, which has too few" in refusal(cli)
    save(folder / "rest.h5", B=A)
    assert "rest.h5:A, which is missing" in refusal(cli)
    (folder / "rest.h5").unlink()
    assert "rest.h5:A, which is missing" in refusal(cli)
    save_virtual(folder / "rest.h5", [source("top.h5"), source("deeper.h5")])
    assert "deeper.h5:A, which is missing" in refusal(cli)
    save(folder / "top.h5", A=A[:1])
    assert "top.h5:A, which has too few" in refusal(cli)


def test_a_source_may_lie_in_the_same_file(cli, folder):
    save(folder / "a.h5", rows=A[:2])
    save_virtual(folder / "a.h5", [h5py.VirtualSource(".", "rows", shape=(2, 3))] * 2)
    assert values(cli) == 2 * A[:2].tolist()


def test_sources_are_not_lost_for_want_of_descriptors(cli, folder):
    for k in range(60):
        save(folder / f"{k}.h5", A=A[:2])
    save_virtual(folder / "a.h5", [source(f"{k}.h5") for k in range(60)], rows=120)

    def limit(hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, hard))

    assert values(cli, preexec_fn=limit(200)) == 60 * A[:2].tolist()
    assert "unreadable" in cli("show", "data/a.h5:/A", exit=2, preexec_fn=limit(30)).stderr


def test_a_gap_between_sources_needs_a_fill_value(cli, folder):
    save(folder / "top.h5", A=A[:2])
    save_virtual(folder / "a.h5", [source("top.h5")])
    assert "only 6 of its 12 elements" in refusal(cli)
    (folder / "a.h5").unlink()
    save_virtual(folder / "a.h5", [source("top.h5")], fillvalue=-1)
    assert values(cli) == A[:2].tolist() + 2 * [[-1, -1, -1]]


def test_a_series_of_numbered_sources_has_no_gap(cli, folder):
    space = h5py.h5s.create_simple((0, 3), (h5py.h5s.UNLIMITED, 3))
    space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (1, 1), (1, 3))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, b"row%b.h5", b"A", h5py.h5s.create_simple((3,)))
    with h5py.File(folder / "a.h5", "w") as file:
        h5py.h5d.create(file.id, b"A", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)
    for k, row in enumerate(A):
        save(folder / f"row{k}.h5", A=row)
    assert values(cli) == A.tolist()
    (folder / "row2.h5").unlink()
    assert "row2.h5:A, which is missing" in refusal(cli)


@pytest.mark.parametrize(("dtype", "scale"), [("int32", 1e10), ("int8", 100), ("uint16", -1)])
def test_a_virtual_dataset_does_not_clip_its_sources(cli, folder, dtype, scale):
    save(folder / "top.h5", A=A[:2] * scale)
    save_virtual(folder / "a.h5", [source("top.h5")], rows=2, dtype=dtype)
    assert f"does not fit in {dtype}" in refusal(cli)


def test_an_external_file_must_be_whole(cli, folder):
    raw = folder / "raw.bin"
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("A", data=A, external=[(raw, 16, h5py.h5f.UNLIMITED)])
    assert values(cli) == A.tolist()
    os.truncate(raw, 100)
    assert "raw.bin, which ends at byte 100 of 112" in refusal(cli)
    raw.unlink()
    assert "raw.bin, which cannot be read" in refusal(cli)


def test_a_broken_link_is_named(cli, folder):
    save(folder / "a.h5", A=h5py.ExternalLink("other.h5", "/B"))
    assert "is a link to other.h5:/B" in refusal(cli)
    save(folder / "other.h5", B=A)
    assert values(cli) == A.tolist()


def test_a_missing_filter_is_named(cli, folder):
    with h5py.File(folder / "a.h5", "w") as file:
        dataset = file.create_dataset("A", (4, 3), "f8", compression=32015, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), b"compressed")
    assert "needs HDF5's filter 32015" in refusal(cli)


@pytest.mark.parametrize("chunk", [b"\x05ab", b"\x00a\xe0", b"\x00a\x20\x05"], ids=repr)
def test_damaged_lzf_is_refused(cli, folder, chunk):
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("A", (4, 3), "f8", compression="lzf").id.write_direct_chunk((0, 0), chunk)
    assert "cannot read data/a.h5:/A" in refusal(cli)


def test_chunks_that_were_never_written_are_mentioned(cli, folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("A", (4, 3), "f8", chunks=(3, 2), compression="gzip")[:3] = A[:3]
    assert "never written" in cli("show", "data/a.h5").stderr
    with h5py.File(folder / "a.h5", "a") as file:
        file["A"][3] = A[3]
    assert cli("show", "data/a.h5").stderr == ""


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble])
def test_extended_precision_is_refused(cli, folder, dtype):
    save(folder / "a.h5", A=A.astype(dtype))
    assert "does not hold numbers of a type" in refusal(cli)


@pytest.mark.parametrize("dtype", ["f2", ">f4", ">c16"])
def test_infinity_survives_a_change_of_type(cli, folder, dtype):
    save(folder / "a.h5", A=np.array([np.inf, np.nan], dtype))
    assert "Infinity" in str(values(cli)[0]) and "NaN" in str(values(cli)[1])
