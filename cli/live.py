"""The commands of a live link, and their flags. What loads Numba is imported only when it runs."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import click

import zerodelay as zd
from zerodelay.cli import devices, flags, keys, network, reports, sending
from zerodelay.cli.network import Endpoint
from zerodelay.cli.recording import Recording
from zerodelay.cli.sinks import Sink, is_stream

FILE_BUFFER = 1.0  # seconds. No one waits for a file, so it can wait for late packets.
MAX_BUFFER = 60

device_option = click.option("--device", metavar="NAME", help="A name or number from `devices`.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no status line.")
link_options = flags.together(
    click.option("--key", metavar="FILE", help="From `keygen`; the same at both ends."),
    click.option("--insecure", is_flag=True, help="Go without a key: anyone can listen or add sound."),
    device_option,
    click.option(
        "--packet",
        type=click.IntRange(1, 1 << 16),
        metavar="FRAMES",
        help="Sent or played at a time.  [default: 128 at 48 kHz]",
    ),
    quiet_option,
)


def _key(name: str | None, insecure: bool, place: Endpoint) -> bytes | None:
    if name is not None:
        return keys.read(name)
    if not insecure and not place.is_loopback():
        advice = "give --key (see zerodelay keygen), or use localhost:PORT or --insecure"
        raise click.UsageError(f"anyone on the network could listen or add sound; {advice}")
    return None


@click.command()
@click.argument("file")
def keygen(file: str) -> None:
    """Write a new key that only its owner can read. Copy it to the other end."""
    keys.generate(file)


@click.command("devices")
def list_devices() -> None:
    """List the sound cards."""
    for line in devices.describe_all():
        click.echo(reports.printable(line))


@click.command()
@click.argument("target", type=network.endpoint, metavar="HOST:PORT")
@click.argument("file", required=False)
@link_options
@flags.coding_options
@flags.source_options
@click.option(
    "--parity", type=int, metavar="N", help="One parity packet for each N; 0 for none.  [default: 8]"
)
@flags.restart_option
def send(
    target: Endpoint, file: str | None, key: str | None, insecure: bool, quiet: bool, **rest: Any
) -> None:
    """Send a sound card, a FILE in real time, or - for stdin."""
    options = flags.given(rest)
    if target.host is None or not target.port:
        raise click.UsageError("give the receiver's host and port, such as 192.0.2.7:5004")
    if (file is None and "raw" in options) or (file is not None and "device" in options):
        raise click.UsageError("--device is for a sound card, and --raw for a file or -")
    options["key"] = _key(key, insecure, target)
    reports.announce_compiling()
    with closing(network.Transmitter(target)) as link:
        if file is None:
            sending.from_device(link, quiet, **options)
        else:
            sending.from_file(link, quiet, file, **options)


@click.command()
@click.argument("place", type=network.endpoint, metavar="[HOST:]PORT")
@link_options
@click.option("-o", "--output", metavar="PATH", help="A file to record to, or - for stdout.")
@click.option("-f", "--force", is_flag=True, help="Overwrite an existing file.")
@flags.raw_option
@click.option(
    "--buffer",
    type=click.FloatRange(0, MAX_BUFFER),
    metavar="SECONDS",
    help="A fixed allowance for jitter.  [default: the least that works; 1 for a file]",
)
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Stop once no one has sent for so long."
)
def receive(
    place: Endpoint,
    key: str | None,
    insecure: bool,
    device: str | None,
    packet: int | None,
    quiet: bool,
    output: str | None,
    force: bool,
    raw: str | None,
    buffer: float | None,
    timeout: float | None,
) -> None:
    """Play or record whoever sends to a port. Several senders are mixed."""
    if (output is None and raw) or (output is not None and device is not None):
        raise click.UsageError("--device is for a sound card, and --raw for -o")
    secret, lead = _key(key, insecure, place), 0.0
    if output is not None:
        _check_output(output, raw, force)
        if not is_stream(output):
            lead = buffer = FILE_BUFFER if buffer is None else buffer
    card = devices.Device(device, "output") if output is None else None
    reports.announce_compiling()
    from zerodelay.cli import receiving

    with closing(network.Listener(place)) as listener, Recording() as recording:
        dtype = devices.DTYPE if card else None
        reception = receiving.Reception(listener, recording, secret, buffer, timeout, quiet, dtype)
        if card:
            receiving.to_device(reception, card, packet)
        elif output:
            recording.output_can_stall = is_stream(output)
            receiving.to_file(reception, recording, output, raw, packet, lead)


def _check_output(name: str, raw: str | None, force: bool) -> None:
    """Now, since a failure after the sender has begun would lose the take."""
    Sink(name, "PCM_16", raw)
    if not name or Path(name).is_dir() or not (is_stream(name) or os.access(Path(name).parent, os.W_OK)):
        raise zd.InputError(f"cannot write {name!r}; give -o a file in a folder that you can write")
    if name == "-" and os.isatty(1):
        raise zd.InputError("not writing binary data to a terminal; use a file or a pipe")
    if Path(name).is_file() and not is_stream(name) and not force:
        raise zd.InputError(f"{name} exists; use -f to overwrite it")


@click.command()
@flags.inputs_argument
@device_option
@flags.selection_options
@quiet_option
def play(inputs: tuple[str, ...], device: str | None, quiet: bool, **rest: Any) -> None:
    """Play .zdc files, or stdin, on a sound card."""
    card = devices.Device(device, "output")
    reports.announce_compiling()
    from zerodelay.cli import playing

    for name in inputs or ("-",):
        playing.play(name, card, quiet, **flags.given(rest))


COMMANDS = keygen, list_devices, send, receive, play
