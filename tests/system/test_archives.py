"""Files that hold several arrays: NumPy's .npz, and MATLAB's .mat."""

import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

A = np.arange(1.0, 13).reshape(4, 3)


def random(shape, dtype="f8"):
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind in "biu":
        return rng.integers(0, 2 if dtype == "?" else 2**16, shape).astype(dtype)
    real, imaginary = rng.standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def loaded(cluster, file):
    cluster.cli("put", file, "from_archive")
    return cluster.download("from_archive")


def values(cli, file):
    return cli.json("show", file)["values"]


def refusal(cli, file, **options):
    (error,) = cli("show", file, exit=2, **options).stderr.splitlines()
    return error


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_array_of_an_npz_arrives(cluster, tmp_path, save):
    arrays = {
        "large": random((411, 389)),
        "fortran": np.asfortranarray(random((41, 38), ">c8")),
        "genotypes": random((30, 7), "i1"),
        "mask": random((9,), "?"),
        "cube": random((3, 4, 5), "u2"),
        "fortran_cube": np.asfortranarray(random((70, 40, 50))),
        "empty": np.zeros((0, 3)),
        "größe/x": A,
    }
    save(tmp_path / "a.npz", **arrays)
    for name, a in arrays.items():
        expected = a.astype(a.dtype.newbyteorder("="))
        np.testing.assert_array_equal(loaded(cluster, f"a.npz:/{name}"), expected, strict=True)


def test_an_npz_is_an_operand_everywhere(cluster, yard, tmp_path):
    np.savez(tmp_path / "a.npz", A=A, B=2 * A)
    cluster.cli("transpose", "a.npz:/A.npy", "-o", "t.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), A.T)
    np.testing.assert_array_equal(yard.load(f"{tmp_path}/a.npz:B").to_numpy(), 2 * A)


def test_the_only_array_needs_no_name_and_others_are_listed(cli, tmp_path):
    np.savez(tmp_path / "one.npz", A)
    assert values(cli, "one.npz") == values(cli, "one.npz:arr_0") == A.tolist()
    np.savez(tmp_path / "many.npz", *20 * [A])
    error = refusal(cli, "many.npz")
    assert "it holds /arr_0, /arr_1, " in error and "/arr_7, .... Name one, as in many.npz:/arr_0" in error
    assert values(cli, "many.npz:/arr_19") == A.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_zip64_is_read(cli, tmp_path, monkeypatch, save):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    save(tmp_path / "a.npz", first=2 * A, second=A)
    assert b"PK\6\6" in (tmp_path / "a.npz").read_bytes()
    assert values(cli, "a.npz:/second") == A.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_a_damaged_npz_leaves_the_old_array(cluster, tmp_path, save, order):
    cluster.upload("from_archive", A)
    save(tmp_path / "a.npz", np.asarray(random((70, 40, 50)), order=order))
    whole = (tmp_path / "a.npz").read_bytes()
    changed = bytearray(whole)
    changed[-1000] ^= 1
    for content, reason in [(changed, "damaged"), (whole[:-1000], "cut short")]:
        (tmp_path / "a.npz").write_bytes(content)
        (error,) = cluster.cli("put", "a.npz", "from_archive", exit=2).stderr.splitlines()
        assert "a.npz" in error and reason in error
    np.testing.assert_array_equal(cluster.download("from_archive"), A)


def test_unpacking_leaves_nothing_behind_and_names_its_directory(cli, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", np.asfortranarray(random((2, 3, 4))))
    env = {"TMPDIR": tmp_path / "scratch"}
    assert "Set TMPDIR" in refusal(cli, "a.npz", env=env)
    (tmp_path / "scratch").mkdir()
    cli("show", "a.npz", env=env)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
def test_a_sparse_npz_says_what_it_is(cli, tmp_path, form):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.eye_array(4, format=form))
    assert "a.npz holds a sparse matrix, as scipy.sparse.save_npz writes it" in refusal(cli, "a.npz")


def test_a_member_that_holds_no_numbers_is_named(cli, tmp_path):
    np.savez(tmp_path / "a.npz", words=["a", "b"], A=A)
    assert "a.npz:/words holds elements of type" in refusal(cli, "a.npz:/words")


@pytest.mark.parametrize("name", ["a.npz", "a.npz:/A", "a.mat"])
def test_archives_are_not_written(cli, tmp_path, name):
    assert f"only reads {name[1:5]} files" in cli("gen", "ones", 2, "-o", name, exit=2).stderr
    assert not list(tmp_path.iterdir())


MATLAB_CLASSES = {"f8": "double", "f4": "single", "c16": "double", "c8": "single", "b1": "logical"}


def mark(thing, matlab_class, **attributes):
    thing.attrs.update(MATLAB_class=np.bytes_(matlab_class), **attributes)
    return thing


def add_variable(group, name, a, **options):
    """As MATLAB stores an array."""
    matlab_class = MATLAB_CLASSES.get(a.dtype.str[1:], a.dtype.name)
    if a.size == 0:
        dataset = group.create_dataset(name, data=np.array(a.shape, "u8"))
        return mark(dataset, matlab_class, MATLAB_empty=np.uint8(1))
    stored = np.ascontiguousarray(a.T)
    if a.dtype.kind == "c":
        stored = stored.view([("real", a.real.dtype), ("imag", a.real.dtype)])
    elif a.dtype.kind == "b":
        stored = stored.astype("u1")
    return mark(group.create_dataset(name, data=stored, **options), matlab_class)


def new_mat(path):
    """An open file with MATLAB's header, and the group in which it keeps the contents of cells."""
    with h5py.File(path, "w", userblock_size=512) as file:
        add_variable(file.create_group("#refs#"), "a", np.zeros((0, 0)))
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(116) + bytes(8) + b"\0\2IM")
    return h5py.File(path, "a")


def test_matlab_variables_arrive_the_right_way_up(cluster, tmp_path):
    arrays = {dtype: random((4, 3), dtype) for dtype in ["f4", "c8", "c16", "i1", "u1", "i2", "u2", "i8"]}
    arrays |= dict(mask=random((4, 3), "?"), column=random((5, 1)), row=random((1, 5)), one=random((1, 1)))
    arrays |= dict(none=np.zeros((0, 0)), no_rows=np.zeros((0, 3), "f4"), no_columns=np.zeros((3, 0), "?"))
    large = random((700, 450))
    with new_mat(tmp_path / "a.mat") as file:
        add_variable(file, "large", large, chunks=(110, 300), compression="gzip")
        for name, a in arrays.items():
            add_variable(file, name, a)
    for name, a in (arrays | dict(large=large)).items():
        np.testing.assert_array_equal(loaded(cluster, f"a.mat:/{name}"), a, strict=True)


@pytest.mark.parametrize("name", ["a.mat", "a.h5", "A.MAT"])
def test_the_only_variable_needs_no_name_under_any_suffix(cli, tmp_path, name):
    with new_mat(tmp_path / name) as file:
        add_variable(file, "A", A)
    assert values(cli, name) == values(cli, f"{name}:A") == A.tolist()


def test_complex_integers_become_floating_point(cli, tmp_path):
    with new_mat(tmp_path / "a.mat") as file:
        samples = np.array([[(-32768, 7)]], [("real", "i2"), ("imag", "i2")])
        mark(file.create_dataset("A", data=samples), "int16")
    shown = cli.json("show", "a.mat")
    assert (shown["type"], shown["values"]) == ("complex64", [[{"real": -32768, "imaginary": 7}]])


def test_a_number_that_does_not_fit_is_placed_as_matlab_would(cli, tmp_path):
    with new_mat(tmp_path / "a.mat") as file:
        add_variable(file, "A", np.array([[1, 2, 2**63], [4, 5, 6]], "u8"))
    assert "a.mat:/A, row 1, column 3: " in refusal(cli, "a.mat")


def test_a_variable_that_is_no_matrix_says_what_it_is(cli, tmp_path):
    with new_mat(tmp_path / "a.mat") as file:
        references = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
        mark(file.create_dataset("cell", data=references), "cell")
        mark(file.create_dataset("char", data=np.array([[72], [105]], "u2")), "char")
        add_variable(file, "cube", np.zeros((2, 2, 2)))
        mark(file.create_group("many"), "struct")["x"] = references
        add_variable(mark(file.create_group("s"), "struct"), "A", A)
        sparse = mark(file.create_group("sparse"), "double", MATLAB_sparse=np.uint64(1))
        sparse.update(data=[1.0], ir=np.array([0], "u8"), jc=np.array([0, 1], "u8"))
        mark(file.create_dataset("table", data=np.ones((1, 6), "u4")), "table")
    assert values(cli, "a.mat:/s/A") == A.tolist()
    for name, reason in [
        ("", "name of a variable: it holds /cell, /char, /cube, /many/x, /s/A, /sparse, /table."),
        (":/cell", "a.mat:/cell is a MATLAB cell array"),
        (":/char", "a.mat:/char is a MATLAB char array"),
        (":/cube", "a.mat:/cube has 3 dimensions"),
        (":/many/x", "a.mat:/many/x is a field of a MATLAB struct array"),
        (":/s", "a.mat:/s is a MATLAB struct. Name one of its fields"),
        (":/sparse", "a.mat:/sparse is a sparse MATLAB matrix"),
        (":/table", 'a.mat:/table has the MATLAB class "table"'),
        (":/other", "a.mat has no variable /other"),
    ]:
        assert reason in refusal(cli, "a.mat" + name)


def test_a_variable_whose_attributes_make_no_sense_is_refused(cli, tmp_path):
    with new_mat(tmp_path / "a.mat") as file:
        file["bare"] = A
        add_variable(file, "text", A).attrs["MATLAB_class"] = "double"
        add_variable(file, "number", A).attrs["MATLAB_class"] = 7
        add_variable(file, "list", A).attrs["MATLAB_class"] = np.array([b"double", b"single"])
        add_variable(file, "full", np.zeros((0, 3)))[...] = [2, 3]
    assert values(cli, "a.mat:/text") == A.tolist()
    for name, reason in [
        ("bare", "nothing says which way up"),
        ("number", "damaged attribute"),
        ("list", "damaged attribute"),
        ("full", "marked as empty"),
    ]:
        assert reason in refusal(cli, f"a.mat:/{name}")
    whole = (tmp_path / "a.mat").read_bytes()
    for size in (100, 600, len(whole) - 1):
        (tmp_path / "cut.mat").write_bytes(whole[:size])
        assert "cannot read cut.mat as HDF5" in refusal(cli, "cut.mat:/text")


@pytest.mark.parametrize("level", "45")
@pytest.mark.parametrize(("name", "variable"), [("a.mat", ""), ("a.mat", ":/A"), ("a.h5", "")])
def test_an_older_mat_file_is_named(cli, tmp_path, level, name, variable):
    scipy.io.savemat(str(tmp_path / name), {"A": A}, appendmat=False, format=level)
    error = refusal(cli, name + variable)
    assert f"{name} is a MATLAB file of level {level}" in error and "save -v7.3" in error


def test_a_mat_file_of_text_is_a_table(cli, tmp_path):
    np.savetxt(tmp_path / "a.mat", A, "%16.7e")
    assert values(cli, "a.mat") == A.tolist()
    assert "leave out :/A" in refusal(cli, "a.mat:/A")
