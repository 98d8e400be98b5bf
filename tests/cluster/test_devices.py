"""Each switch and meter against its stand-in."""

import logging
import random
from contextlib import closing
from dataclasses import replace

import pytest

from tests.cluster import stand_ins
from tests.cluster.stand_ins import PASSWORD
from wattdb_common.devices.base import Reading
from wattdb_common.devices.commands import Commands, Gpio
from wattdb_common.devices.http import Shelly, Tasmota, TuringPi
from wattdb_common.devices.poe import PoePort
from wattdb_common.devices.sampler import Sampler
from wattdb_common.devices.sensors import Hwmon, Pmic, Rapl
from wattdb_common.errors import UnavailableError

HANG = "exec /bin/sleep 60"


@pytest.fixture(params=["shelly", "tasmota", "turing-pi", "poe"])
def wired(request, stack, tmp_path):
    """A device, and the switch for its second outlet."""
    if request.param == "poe":
        device = stand_ins.PoeSwitch()
        switch = PoePort(host="127.0.0.1", snmp_port=device.port, port=2, community=PASSWORD)
    else:
        make, kind, outlet = {
            "shelly": (stand_ins.ShellyPlug, Shelly, {"channel": 1}),
            "tasmota": (stand_ins.TasmotaPlug, Tasmota, {"relay": 2}),
            "turing-pi": (lambda: stand_ins.TuringPiController(tmp_path), TuringPi, {"slot": 2}),
        }[request.param]
        device = make()
        switch = kind(host=device.host, password=PASSWORD, **outlet)
    return stack.enter_context(closing(device)), replace(switch, timeout_s=30)


def test_a_switch_works_its_own_outlet_alone(wired):
    device, switch = wired
    for on in (False, False, True, True):
        switch.turn(on)
        assert switch.is_on() is on
        assert device.outlets == {1: True, 2: on}


def test_a_failing_switch_says_so_without_its_password(wired, caplog):
    caplog.set_level(logging.DEBUG)
    device, switch = wired
    secret = "community" if switch.kind == "poe" else "password"
    impatient = replace(switch, timeout_s=0.3)
    for fault, used, words in [
        ("error", switch, "HTTP status 500|genErr"),
        ("nonsense", switch, "cannot read"),
        (None, replace(impatient if switch.kind == "poe" else switch, **{secret: "x"}), secret),
        ("silence", impatient, "did not answer"),
        ("closed", impatient, "cannot be reached|did not answer"),
    ]:
        device.fault = fault
        if fault == "closed":
            device.close()
        for call in (used.is_on, lambda used=used: used.turn(False)):
            with pytest.raises(UnavailableError, match=words) as raised:
                call()
            assert "s3cret" not in f"{raised.value} {used!r} {caplog.text}"
    assert device.outlets == {1: True, 2: True}


def test_an_outlet_that_does_not_exist_is_an_error(wired):
    device, switch = wired
    del device.outlets[2]
    with pytest.raises(UnavailableError):
        switch.is_on()


def test_a_read_only_community_cannot_switch(stack):
    device = stack.enter_context(closing(stand_ins.PoeSwitch()))
    port = PoePort(host="127.0.0.1", snmp_port=device.port, port=1, community="public")
    assert port.is_on()
    with pytest.raises(UnavailableError, match="noAccess"):
        port.turn(True)


def test_a_tasmota_with_one_relay_or_a_lock(stack):
    device = stack.enter_context(closing(stand_ins.TasmotaPlug()))
    plug = Tasmota(host=device.host, password=PASSWORD)
    device.outlets[2] = False
    assert [plug.read().watts, replace(plug, relay=2).read().watts] == [7.5, 0]
    del device.outlets[2]
    assert (plug.is_on(), plug.read().watts) == (True, 7.5)
    device.locked = True
    with pytest.raises(UnavailableError, match="PowerLock"):
        plug.turn(False)


@pytest.mark.parametrize(
    ("wiring", "off", "on"),
    [
        ({}, "op dl", "op dh"),
        ({"off_level": "high"}, "op dh", "op dl"),
        ({"open_drain": True}, "op dl", "ip pn"),
    ],
)
def test_a_gpio_line_is_held_at_its_level(program, tmp_path, wiring, off, on):
    state = tmp_path / "line"
    state.write_text("ip pd\n")
    program(
        "pinctrl",
        f"""[ "$2" = 17 ] || exit 1
        [ "$1" = set ] && echo "$3 $4" > {state} && exit
        read mode drive < {state}; level=lo; [ $drive = dh ] && level=hi
        echo "17: $mode -- pn | $level // GPIO17" """,
    )
    line = Gpio(line=17, **wiring)
    for wanted, setting in ((False, off), (True, on)):
        line.turn(wanted)
        assert (line.is_on(), state.read_text().strip()) == (wanted, setting)


def test_the_words_of_a_command_reach_it_untouched(program, tmp_path):
    note = program("note", f'echo "$1" >> {tmp_path}/notes')
    switch = Commands(on=(note, "on; $HOME"), off=(note, "off"), check=(note, "check"))
    assert switch.is_on()
    switch.turn(False)
    switch.turn(True)
    assert (tmp_path / "notes").read_text() == "check\noff\non; $HOME\n"


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("mine", lambda timeout_s: Commands(on=("mine",), timeout_s=timeout_s).turn(True)),
        ("pinctrl", lambda timeout_s: Gpio(line=4, timeout_s=timeout_s).turn(True)),
        ("vcgencmd", lambda timeout_s: Pmic(timeout_s=timeout_s).read()),
    ],
)
def test_a_program_that_is_missing_fails_or_hangs(program, name, call):
    with pytest.raises(UnavailableError, match=f"cannot run {name}: No such file"):
        call(30)
    program(name, "echo Must be root >&2; exit 3")
    with pytest.raises(UnavailableError, match=f"{name} ended with status 3: Must be root"):
        call(30)
    program(name, HANG)
    with pytest.raises(UnavailableError, match=f"{name} did not end within"):
        call(0.1)


def test_the_rails_of_a_pi_5_are_paired_by_name(program):
    program(
        "vcgencmd",
        """[ "$1" = pmic_read_adc ] && echo '     3V3_SYS_A current(1)=0.50000000A
  VDD_CORE_A current(7)=10.00000000A
  VDD_CORE_V volt(15)=0.90000000V
   3V3_SYS_V volt(9)=3.30000000V
     EXT5V_V volt(24)=5.10000000V'""",
    )
    assert Pmic().read().watts == pytest.approx(10.65)
    program("vcgencmd", """echo 'error=1 error_msg="Command not registered"'""")
    with pytest.raises(UnavailableError, match="only a Raspberry Pi 5"):
        Pmic().read()


def test_hwmon_finds_its_chip_by_name(tmp_path):
    for number, name in enumerate(["cpu_thermal", "ina226"]):
        (tmp_path / f"hwmon{number}").mkdir()
        (tmp_path / f"hwmon{number}/name").write_text(f"{name}\n")
    meter = Hwmon(chip="ina226", path=tmp_path)
    for text, words in ((None, "No such file"), ("", "cannot read")):
        if text is not None:
            (tmp_path / "hwmon1/power1_input").write_text(text)
        with pytest.raises(UnavailableError, match=words):
            meter.read()
    (tmp_path / "hwmon1/power1_input").write_text("4250000\n")
    assert meter.read() == Reading(watts=4.25)
    with pytest.raises(UnavailableError, match="0 chips named ina219"):
        replace(meter, chip="ina219").read()


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def rapl(tmp_path):
    """A sampler, and a function that lets time pass and sets the counter."""
    (tmp_path / "max_energy_range_uj").write_text("262143328850\n")
    sampler = Sampler(Rapl(path=tmp_path), clock := Clock())

    def sample_after(seconds, microjoules):
        clock.now += seconds
        (tmp_path / "energy_uj").write_text(f"{microjoules}\n")
        return sampler.sample()

    return sample_after


def test_rapl_loses_no_energy_when_its_counter_wraps(rapl):
    chance, counter, used_uj = random.Random(1), 262_000_000_000, 0
    assert not rapl(0, counter).run
    first = rapl(2, counter)
    for _ in range(20):
        step_uj = chance.randrange(5_000_000, 50_000_000)
        counter, used_uj = (counter + step_uj) % 262143328850, used_uj + step_uj
        sample = rapl(2, counter)
        assert sample.run == first.run
        assert (sample.watts, sample.joules) == pytest.approx((step_uj / 2e6, used_uj / 1e6))
    assert counter < 262_000_000_000


@pytest.mark.parametrize(
    ("seconds", "counter"), [(2, 5), (600, 90_000_000), (2, "oops")], ids=["reset", "gap", "error"]
)
def test_no_figure_is_made_up_across_a_break(rapl, seconds, counter):
    rapl(0, 10_000_000)
    before = rapl(2, 20_000_000)
    assert not rapl(seconds, counter).run
    rapl(2, 100_000_000)
    after = rapl(2, 106_000_000)
    assert (after.watts, after.run not in ("", before.run)) == (3, True)


def test_a_plug_that_restarts_or_fails_begins_a_new_run(stack):
    device = stack.enter_context(closing(stand_ins.ShellyPlug()))
    sampler = Sampler(Shelly(host=device.host, password=PASSWORD, timeout_s=30), clock := Clock())

    def sample():
        clock.now += 2
        return sampler.sample()

    device.watts = 0
    first = sample()
    device.total_wh += 0.5
    assert (sample().run, sampler.latest.joules) == (first.run, pytest.approx(1800))
    device.total_wh = 0
    assert (sample().run != first.run, sampler.latest.joules) == (True, 0)
    device.watts = float("nan")
    assert (sample().run, sampler.latest.error) == ("", "it gave an impossible figure")


def test_power_alone_is_integrated(stack):
    device = stack.enter_context(closing(stand_ins.TasmotaPlug()))
    sampler = Sampler(Tasmota(host=device.host, password=PASSWORD, timeout_s=30), clock := Clock())
    for device.watts in (10, 20, 20):
        sampler.sample()
        clock.now += 2
    assert (sampler.latest.watts, sampler.latest.joules) == (20, 70)
