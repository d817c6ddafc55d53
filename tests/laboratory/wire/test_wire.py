"""`serve` and `Remote` against each other, and against peers written here from the protocol."""

import queue
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hybridlab as hl

DT, HOST = 0.001, "127.0.0.1"
ELEMENT = 2, 2, 2, 0, 1, 0, 0, 0, 2, 0, 256  # genericClient's handshake, between two nodes
LOAD = 20 * np.sin(np.arange(120) / 40)[:, None]


class Specimen:
    """A spring of 100 N/m that notes its moves, and gives `fault` at the third."""

    def __init__(self, fault=None):
        self.moves, self.fault, self.closed = [], fault, 0

    def step(self, deformation, dt):
        self.moves.append(deformation[0])
        if len(self.moves) == 3 and isinstance(self.fault, BaseException):
            raise self.fault
        return self.fault if len(self.moves) == 3 and self.fault else 100 * deformation[0]

    def close(self):
        self.closed += 1


def served(substructure, coupling=(-1, 1), count=1, stiffness=100, **options):
    port, part = queue.Queue(), hl.Part("rig", substructure, coupling, count)
    options = {"wait": 20, "ready": port.put} | options
    server = ThreadPoolExecutor().submit(hl.serve, part, DT, stiffness, 0, **options)
    return server, port.get(timeout=20)


class Client(socket.socket):
    def __init__(self, port, handshake=ELEMENT):
        super().__init__()
        self.settimeout(20)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connect((HOST, port))
        self.sendall(struct.pack("<11i", *handshake))

    def tell(self, *values):
        self.sendall(struct.pack("<256d", *values, *[np.nan] * (256 - len(values))))  # stale rest

    def ask(self, code, count):
        self.tell(code)
        with self.makefile("rb") as stream:
            return struct.unpack("<256d", stream.read(2048))[:count]

    def trial(self, u, t=0.0, speed=1.0):
        self.tell(3, 0, u, 0, speed, 0, 0, t)

    def steps(self, *targets, dt=DT, speed=1.0):
        for i, u in enumerate(targets):
            self.trial(u, i * dt, speed)
            self.ask(10, 2)
            self.trial(u, i * dt, speed)
            self.tell(5)


def stop_of(server, cause, steps, kind=hl.SimulationError):
    with pytest.raises(kind, match=cause) as stop:
        server.result(20)
    assert stop.value.history.sizes["time"] == steps
    return stop.value.history


def shaken(substructure):
    return hl.simulate(hl.Model(1, 5, 1000), [hl.Part("rig", substructure, 1)], LOAD, DT)


def test_an_element_gets_nodal_forces_and_matrices_and_moves_the_part_once_a_step():
    server, port = served(specimen := Specimen(), count=3)
    with Client(port) as client:
        client.trial(9.0)
        assert client.ask(12, 4) == client.ask(13, 4) == (300, -300, -300, 300)
        assert client.ask(14, 4) == client.ask(15, 4) == (0, 0, 0, 0)
        for u in (1.0, 2.0):
            client.trial(u)
            assert client.ask(10, 2) == client.ask(6, 2) == (-300 * u, 300 * u)
            client.trial(u + 0.5)
            client.tell(5)
            assert client.ask(10, 2) == (-300 * u, 300 * u)
        client.tell(99)
        run = server.result(20)
    assert (specimen.moves, specimen.closed) == ([1, 2], 1)
    assert run["rig_force"].values.tolist() == [[100], [200]]
    assert (run.attrs["evidence"], "outcome" in run.attrs) == ("unstated", False)


@pytest.mark.parametrize("stiffness", [[[1, 2], [3, 4]], [1, 4]])
def test_a_matrix_goes_by_columns(stiffness):
    server, port = served(hl.Springs(np.eye(2)), np.eye(2), stiffness=stiffness)
    with Client(port) as client:
        assert client.ask(12, 4) == ((1, 3, 2, 4) if np.ndim(stiffness) == 2 else (1, 0, 0, 4))
        client.tell(99)
        server.result(20)


@pytest.mark.parametrize("has_trial", [False, True])
def test_iteration_needs_trial(has_trial):
    specimen = Specimen()
    if has_trial:
        specimen.trial = lambda deformation, dt: 100 * deformation
    server, port = served(specimen)
    with Client(port) as client:
        client.trial(1.0)
        client.ask(10, 2)
        client.trial(2.0)
        if has_trial:
            assert client.ask(10, 2) == (-200, 200)
            client.tell(5)
            client.tell(99)
            server.result(20)
        else:
            client.tell(10)
            stop_of(server, "iterates within a step", 1)
    assert specimen.moves == [2 if has_trial else 1]


@pytest.mark.parametrize(
    ("handshake", "cause"),
    [
        ((3, 3, 3, 0, 1, 0, 0, 0, 3, 0, 256), "2 columns"),
        ((2, 0, 0, 2, 0, 2, 0, 0, 2, 0, 256), "must command a motion"),
        ((2, 0, 0, 0, 0, 2, 2, 0, 2, 0, 256), "must command a motion"),
        ((2, 2, 2, 0, 1, 0, 0, 0, -2, 0, 256), "its 2 forces"),
        ((*ELEMENT[:10], 2**31 - 1), "over 65536"),
        ((*ELEMENT[:10], 7), "too short"),
        (struct.unpack("<11i", b"GET / HTTP/1.1".ljust(44)), "handshake"),
    ],
)
def test_a_wrong_handshake_moves_nothing(handshake, cause):
    server, port = served(Specimen())
    with Client(port, handshake):
        stop_of(server, cause, 0)


def test_a_remote_of_the_wrong_size_is_told_so_on_both_sides():
    server, port = served(Specimen())
    with pytest.raises(hl.SimulationError, match="a size of 1"):
        shaken(hl.Remote(HOST, port))
    stop_of(server, "2 columns", 0)


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


@pytest.mark.parametrize(
    ("mischief", "cause"),
    [
        (lambda client: None, "silent for the timeout of 0.5 s"),
        (lambda client: (client.sendall(bytes(100)), client.close()), "100 of a message's 2048"),
        (lambda client: (client.trial(3.0), client.close()), "closed the connection"),
        (lambda client: (client.ask(12, 4), reset(client)), "was cut"),
        (lambda client: client.trial(np.nan), "not finite"),
        (lambda client: client.tell(42), "request 42"),
    ],
)
def test_a_failing_client_ends_the_run_with_its_history(mischief, cause):
    server, port = served(specimen := Specimen(), timeout=0.5 if "silent" in cause else 20)
    with Client(port) as client:
        client.steps(1.0, 2.0)
        mischief(client)
        history = stop_of(server, cause, 2)
    assert cause in history.attrs["outcome"]
    assert (specimen.moves, specimen.closed) == ([1, 2], 1)


def test_a_client_that_just_leaves_is_warned_of():
    server, port = served(Specimen())
    with pytest.warns(UserWarning, match="client"):  # noqa: PT031
        with Client(port) as client:
            client.steps(1.0, 2.0, 3.0)
        assert "without the code for the end" in server.result(20).attrs["outcome"]


def test_an_element_on_another_clock_is_stopped_but_not_for_a_static_analysis():
    server, port = served(Specimen())
    with Client(port) as client:
        client.steps(0.0, 0.0, 0.0, 0.0, dt=0.1, speed=0)
        client.steps(1.0, 2.0, 3.0)
        client.steps(4.0, 5.0, dt=0.02)
        client.trial(6.0, 0.04)
        client.tell(10)
        stop_of(server, "time step is 0.02 s", 9)


def test_a_remote_on_another_clock_stops_at_its_first_step():
    building, record = hl.ShearBuilding([2e4], 8e7, 3.0), hl.load_record("Gilroy")[400:900]
    server, port = served(hl.Viscous(3e5).substructure(), 1)
    with pytest.raises(hl.SimulationError, match=r"at 0 s: .* by 0\.001 s, .* the same dt"):
        hl.shake(building, record, [hl.Remote(HOST, port)])
    assert server.result(20).sizes["time"] == 1


@pytest.mark.filterwarnings("ignore:.* spoils")
def test_a_viscous_damper_over_the_wire_is_the_damper_alone():
    coupling, count = -0.5, 3
    building, record = hl.ShearBuilding([2e4], 8e6, 3.0), 0.5 * hl.load_record("Gilroy")[600:800]
    server, port = served(hl.Viscous(2e5, 0.3).substructure(), coupling, count)
    far = hl.shake(building, record, [hl.Remote(HOST, port)], dt=DT)
    near = hl.shake(
        building, record, [hl.Part("d", hl.Viscous(2e5, 0.3).substructure(), coupling, count)]
    )
    assert near.dt < DT / 2
    assert abs(server.result(20)["rig_force"].std() / near["d_force"].std() - 1) < 0.02
    assert abs(abs(far["sway"]).max() / abs(near["sway"]).max() - 1) < 0.02


def test_a_device_is_served_once():
    server, port = served(specimen := Specimen(), 1)
    shaken(hl.Remote(HOST, port))
    server.result(20)
    with pytest.raises(hl.InputError, match="earlier run"):
        hl.serve(hl.Part("rig", specimen, 1), DT, 1, 0, wait=0.01)


def test_a_committing_remote_asks_for_the_position_too():
    def as_openfresco():
        """Code 10 fills in only the force."""
        connection, codes = listener.accept()[0], []
        connection.settimeout(20)
        with connection, connection.makefile("rb") as stream:
            stream.read(44)
            while message := stream.read(2048):
                code, value = struct.unpack("<2d", message[:16])
                codes.append(code)
                if code == 3:
                    u = value
                elif code in (6, 10):
                    connection.sendall(struct.pack("<2d2032x", u * (code == 6), 1000 * u))
        return codes

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(20)
        server = ThreadPoolExecutor().submit(as_openfresco)
        run = shaken(hl.Remote(*listener.getsockname(), commit=True))
    assert server.result(20) == [3, 6, 5] * len(LOAD) + [99]
    np.testing.assert_array_equal(run["rig_actuator_position"], run["displacement"][:, 0])


@pytest.mark.parametrize(
    ("fault", "kind", "cause"),
    [(np.nan, hl.SimulationError, "not finite"), (OSError("valve"), OSError, "valve")],
)
def test_a_failing_part_ends_the_run_on_both_sides(fault, kind, cause):
    server, port = served(Specimen(fault), 1)
    with pytest.raises(hl.SimulationError, match=r"closed the connection$") as stop:
        shaken(hl.Remote(HOST, port))
    assert stop.value.history.sizes["time"] == 2
    stop_of(server, cause, 2, kind)


def test_the_server_listens_on_loopback_and_gives_up(monkeypatch):
    addresses, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda at: addresses.append(at) or create(at))
    stop_of(served(Specimen(), wait=0.05)[0], "no client connected", 0)
    assert addresses == [(HOST, 0)]


def test_bad_settings_are_named():
    part = hl.Part("rig", Specimen(), [-1, 1])
    with socket.create_server((HOST, 0)) as taken:
        for call, cause in [
            (lambda: hl.serve(Specimen(), DT, 1, 0), "takes a Part"),
            (lambda: hl.serve(part, DT, np.eye(3), 0), "stiffness"),
            (lambda: hl.serve(part, DT, 1, 70000), "port"),
            (lambda: hl.serve(part, DT, 1, taken.getsockname()[1]), "cannot listen"),
            (lambda: hl.Remote(8090, HOST), "host"),
            (lambda: hl.Remote(HOST, taken.getsockname()[1], 10**9), "size"),
            (lambda: hl.Remote(HOST, taken.getsockname()[1]).step(np.zeros(2), DT), "size 1"),
        ]:
            with pytest.raises(hl.InputError, match=cause):
                call()


@pytest.mark.parametrize("commit", [False, True])
def test_a_remote_actuator_is_a_local_one_and_reports_where_it_is(commit):
    server, port = served(hl.Actuator(speed=None).drive(hl.Springs(1000)), 1)
    remote = hl.Remote(HOST, port, commit=commit)
    far, near = shaken(remote), shaken(hl.Actuator(speed=None).drive(hl.Springs(1000)))
    np.testing.assert_array_equal(far["displacement"], near["displacement"])
    for run in (far, server.result(20)):
        np.testing.assert_allclose(run["rig_actuator_position"], near["rig_actuator_position"])
    assert far.attrs["evidence"] == "unstated"
    with pytest.raises(hl.InputError, match="make a new Remote"):
        remote.step(np.zeros(1), DT)


def test_a_remote_with_bounds_is_a_storeys_device():
    building, record = hl.ShearBuilding([1e3], [1e6], [3.0]), hl.load_record("Ferndale")[800:830]
    server, port = served(hl.Springs(2e5), 1)
    remote = hl.Remote(HOST, port, bounds=hl.Bounds(2e5, 0))
    far, near = (
        hl.shake(building, record, [device], dt=DT) for device in (remote, hl.Springs(2e5))
    )
    np.testing.assert_array_equal(far["sway"], near["sway"])
    assert server.result(20).sizes["time"] == far.sizes["time"]


def test_a_server_that_dies_leaves_the_history_so_far():
    def die_at_the_third_step():
        connection = listener.accept()[0]
        connection.settimeout(20)
        with connection.makefile("rb") as stream:
            stream.read(44)
            for force in (5, 7):
                stream.read(2 * 2048)
                connection.sendall(struct.pack("<2d2032x", 0, force))
            stream.read(2 * 2048)
        reset(connection)

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(20)
        ThreadPoolExecutor().submit(die_at_the_third_step)
        with pytest.raises(hl.SimulationError, match="was cut") as stop:
            shaken(hl.Remote(*listener.getsockname()))
    assert stop.value.history["rig_force"].values.tolist() == [[5], [7]]


@pytest.mark.parametrize(
    ("last", "cause"),
    [(bytes(9), "silent"), (struct.pack("<256d", *[np.nan] * 256), "not finite")],
    ids=["half a message", "NaN"],
)
def test_what_a_remote_sends_and_how_it_ends_when_the_server_fails(last, cause):
    def fail_at_the_third_step():
        connection, codes = listener.accept()[0], []
        connection.settimeout(20)
        with connection, connection.makefile("rb") as stream:
            handshake = struct.unpack("<11i", stream.read(44))
            while message := stream.read(2048):
                codes.append(struct.unpack("<256d", message)[0])
                if codes[-1] == 10:
                    connection.sendall(bytes(2048) if len(codes) < 6 else last)
        return handshake, codes

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(20)
        server = ThreadPoolExecutor().submit(fail_at_the_third_step)
        with pytest.raises(hl.SimulationError, match=cause) as stop:
            shaken(hl.Remote(*listener.getsockname(), timeout=0.5))
    assert stop.value.history.sizes["time"] == 2
    assert server.result(20) == ((1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 256), [3, 10] * 3 + [99])


def test_nobody_listening():
    with socket.socket() as ours:
        ours.bind((HOST, 0))  # so that the port is nobody else's
        with pytest.raises(hl.SimulationError, match="could not connect"):
            shaken(hl.Remote(*ours.getsockname(), timeout=0.1))
