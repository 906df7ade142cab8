"""Addresses, as people give them and get them wrong."""

import pytest

from fullrobin.common.errors import InputError
from fullrobin.common.wire.addresses import AUTO, is_endpoint, parse_address, parse_workers


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Lab-1.example", "lab-1.example:7420"),
        (" lab1:80 ", "lab1:80"),
        ("tcp://10.0.0.1:80", "10.0.0.1:80"),
        ("me@lab1", "lab1:7420"),
        ("::1", "[::1]:7420"),
        ("[::1]:80", "[::1]:80"),
        ("*:80", "0.0.0.0:80"),
        (":80", "127.0.0.1:80"),
        ("8000", "127.0.0.1:8000"),
    ],
)
def test_addresses_as_people_type_them(typed, meant):
    assert str(parse_address(typed)) == meant


@pytest.mark.parametrize(
    "typed", ["", ",", "a:b", "a:70000", "a:0", "-oProxy", "ipc:///tmp/x", "a;b", "@absent"]
)
def test_a_bad_list_of_workers_is_refused(typed):
    with pytest.raises(InputError):
        parse_workers(typed)


def test_a_file_of_workers_may_have_comments_blanks_and_repeats(tmp_path):
    (tmp_path / "my hosts").write_bytes(
        "\ufeff# room 2\r\nlab1\r\n\r\nlab2:80, LAB1:7420 # again\r\n".encode()
    )
    listed = parse_workers(f"@{tmp_path / 'my hosts'}, lab3")
    assert list(map(str, listed)) == ["lab1:7420", "lab2:80", "lab3:7420"]


def test_only_numeric_endpoints_are_dialled():
    assert is_endpoint("10.0.0.1:80") and is_endpoint("[::1]:80")
    assert not any(
        map(is_endpoint, ["lab1:80", "10.0.0.1", "10.0.0.1:0", "tcp://10.0.0.1:80", "/tmp/x", "80"])
    )


def test_auto_can_stand_beside_hosts_and_a_host_can_be_called_auto():
    listed = parse_workers("Auto, lab1, auto:7420, auto")
    assert list(map(str, listed)) == ["auto", "lab1:7420", "auto:7420"]
    assert [address is AUTO for address in listed] == [True, False, False]
