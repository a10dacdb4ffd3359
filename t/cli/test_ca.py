"""ngx-adblock ca."""

import subprocess

import pytest
from cryptography import x509


def test_it_writes_a_strictly_valid_authority(cli, tmp_path):
    folder = tmp_path / "new" / "ca"
    assert cli("ca", "--out", folder, umask=0).stdout == ""

    cert, key = folder / "ca.crt", folder / "ca.key"
    assert sorted(folder.iterdir()) == [cert, key]
    assert key.stat().st_mode & 0o777 == 0o600
    assert folder.stat().st_mode & 0o022 == 0
    assert "PRIVATE" not in cert.read_text()
    subprocess.run(
        ["openssl", "verify", "-x509_strict", "-CAfile", cert, cert],
        check=True,
    )


def test_no_two_authorities_share_a_name(cli, tmp_path):
    def subject(folder):
        cli("ca", "--out", folder)
        pem = (folder / "ca.crt").read_bytes()
        return x509.load_pem_x509_certificate(pem).subject

    assert subject(tmp_path / "a") != subject(tmp_path / "b")


@pytest.mark.parametrize("name", ["ca.crt", "ca.key"])
def test_it_never_overwrites_either_half(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = cli("ca", "--out", tmp_path, status=1)
    assert f"{name} already exists" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_it_needs_a_folder(cli, tmp_path):
    assert "--out" in cli("ca", status=2).stderr
    (tmp_path / "file").touch()
    done = cli("ca", "--out", tmp_path / "file", status=1)
    assert "Not a directory" in done.stderr
