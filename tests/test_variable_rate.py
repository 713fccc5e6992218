"""The variable rate in byte streams: its delay, its bitrate, and every way of reading it."""

import copy
import io
import pickle
from itertools import permutations
from pipes import Pipe

import numpy as np
import pytest
from signals import as_dtype, hostile, round_trip, snr, sound, tone, worst_burst

import zerodelay as zd

RATE = 16000
MUSIC = sound(RATE, 2)
FRAMING = 8  # bytes a call. A bitrate leaves them out, since cuts must not change the samples.
GOALS = [{"bitrate": 96_000}, {"lossless": True}, {"max_error": 3}]
every_goal = pytest.mark.parametrize("goal", GOALS, ids=str)


def eventful():
    """It mutes, wakes, overdraws a bitrate and changes its grid."""
    samples = MUSIC.copy()
    samples[2000:4000, 0] = samples[3000:5000, 1] = 0
    samples[5000:6000] = np.random.default_rng(0).integers(-32768, 32768, (1000, 2))
    samples[8000:13_000] &= -16
    return samples


def pieces(encoder, chunks):
    return [*map(encoder.encode, chunks), encoder.close()]


def share(samples, rate, bits, **options):
    """The size, as a part of what the bitrate allows."""
    data = zd.encode(samples, rate, bitrate=bits * rate * samples[0].size, **options)
    return 8 * len(data) / (bits * samples.size)


@every_goal
@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
def test_each_call_decodes_at_once_and_cuts_never_change_the_samples(goal, effort):
    samples, options = eventful(), {"effort": effort, "restart_interval": 0.3, **goal}
    cuts = np.sort(np.r_[0:50, 4990:5050, np.random.default_rng(0).integers(0, len(samples), 150)])
    encoder, decoder, chunks = zd.Encoder(RATE, 2, **options), zd.Decoder(), np.split(samples, cuts)
    decoded = [decoder.decode(encoder.encode(chunk)) for chunk in chunks]
    assert list(map(len, decoded)) == list(map(len, chunks))
    assert np.array_equal(np.concatenate(decoded), round_trip(samples, RATE, **options))


@every_goal
def test_bytes_can_arrive_one_at_a_time(goal):
    data = b"".join(pieces(zd.Encoder(RATE, 2, restart_interval=0.02, **goal), np.split(MUSIC[:900], 9)))
    decoder = zd.Decoder()
    parts = [part for byte in data if len(part := decoder.decode(bytes([byte])))]
    assert not len(decoder.close())
    assert np.array_equal(np.concatenate(parts), zd.decode(data)[0])


@every_goal
@pytest.mark.parametrize("length", [1, 63, 2500, 5001, 9000])
def test_later_input_never_changes_earlier_output(goal, length):
    samples = eventful()
    expected = round_trip(samples[:length], RATE, **goal)
    for future in samples[length:], np.zeros_like(MUSIC), np.full_like(MUSIC, 32767):
        assert np.array_equal(round_trip(np.r_[samples[:length], future], RATE, **goal)[:length], expected)


@pytest.mark.parametrize("bits", [1, 1.37, 2, 4, 6.5])
@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (8000, 7), (48_000, 2)])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_the_bitrate_is_used_and_not_passed(dtype, rate, channels, bits):
    assert 0.95 < share(sound(3 * rate, channels, dtype), rate, bits) <= 1.02


@pytest.mark.parametrize(("dtype", "bits"), [("int32", 12), ("int32", 20), ("float64", 12), ("float64", 24)])
def test_high_bitrates_go_on_buying_six_db_a_bit(dtype, bits):
    samples = sound(24_000, 1, dtype)
    low, high = (round_trip(samples, 8000, bitrate=each * 8000, shaping=0) for each in (4, bits))
    assert snr(samples, high) - snr(samples, low) > 5.5 * (bits - 4)
    assert share(samples, 8000, bits) <= 1.02


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize("interval", [0.01, 0.25, 1])
@pytest.mark.parametrize(("rate", "bits"), [(8000, 1), (8000, 4), (32_000, 2)])
def test_the_bitrate_includes_restart_points(rate, bits, interval, effort):
    assert share(sound(3 * rate), rate, bits, restart_interval=interval, effort=effort) <= 1.02


def test_the_bitrate_includes_restart_points_that_are_asked_for():
    encoder, size = zd.Encoder(RATE, 1, bitrate=64_000), 0
    for chunk in np.split(sound(4 * RATE), 16):
        encoder.restart()
        size += len(encoder.encode(chunk))
    assert 8 * (size + len(encoder.close())) <= 1.02 * 4 * 64_000


def test_resets_do_not_escape_the_bitrate():
    encoder, size = zd.Encoder(RATE, 1, bitrate=32_000), 0
    for chunk in np.split(sound(4 * RATE), 16):
        encoder.reset()
        size += len(encoder.encode(chunk))
    assert 8 * (size + len(encoder.close())) <= 1.02 * 4 * 32_000


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("rate", [8000, 48_000])
@pytest.mark.parametrize("kind", hostile(1, 1))
def test_no_input_bursts_or_passes_the_bitrate(kind, rate, bits):
    samples = as_dtype(hostile(3, rate)[kind])
    encoder, call = zd.Encoder(rate, 1, bitrate=bits * rate, restart_interval=10), rate // 50
    encoder.encode(b"")
    sizes = np.array([len(encoder.encode(chunk)) for chunk in np.split(samples, 150)])
    sizes = (sizes - FRAMING) / (bits * call / 8)
    assert worst_burst(sizes, 5) <= 2
    assert worst_burst(sizes, 50) <= 1.15
    assert share(samples, rate, bits) <= 1.02


@pytest.mark.parametrize("bits", [2, 4])
@pytest.mark.parametrize("kind", hostile(1, 1))
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_no_input_comes_back_worse_than_silence(dtype, kind, bits):
    """At 1 bit, clicks and gated noise can: the benchmarks page lists that as a loss."""
    samples = as_dtype(hostile(3, 8000)[kind], dtype)
    assert snr(samples, round_trip(samples, 8000, bitrate=bits * 8000)) > 0


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_a_spent_bitrate_never_lets_the_output_run_away(effort):
    """Floats show what integers would hide by clipping."""
    for kind, samples in hostile(3, 8000).items():
        assert np.abs(round_trip(samples, 8000, bitrate=8000, effort=effort)).max() < 4, kind


@pytest.mark.parametrize("gain", [1e-8, 1e4, 1e11])
def test_the_level_of_floats_does_not_matter(gain):
    samples = sound(3 * RATE, 1, "float64")
    usual = snr(samples, round_trip(samples, RATE, bitrate=4 * RATE))
    assert snr(samples * gain, round_trip(samples * gain, RATE, bitrate=4 * RATE)) > usual - 1
    assert share(samples * gain, RATE, 4) <= 1.02


@pytest.mark.parametrize("bits", [2, 3, 4, 6])
def test_it_beats_the_fixed_rate_at_the_same_size(bits):
    samples = sound(3 * RATE, 2, "float32")
    fixed = snr(samples, round_trip(samples, RATE, bits=bits, shaping=0))
    assert snr(samples, round_trip(samples, RATE, bitrate=2 * bits * RATE, shaping=0)) > fixed + 1


def test_a_square_wave_comes_back_well():
    samples = as_dtype(0.5 * np.sign(tone(48_000, 440, rate=48_000)))
    assert snr(samples, round_trip(samples, 48_000, bitrate=4 * 48_000, shaping=0)) > 40


@pytest.mark.parametrize("bits", [12, 16, 1e6])
@pytest.mark.parametrize(
    ("samples", "subtype"),
    [(MUSIC, None), (MUSIC.astype("int32") << 16, None), (MUSIC / 2**15, "PCM_16"), (MUSIC & -256, None)],
    ids=["int16", "wasted bits", "floats", "8 bits"],
)
def test_a_source_that_needs_less_is_exact_and_takes_less(samples, subtype, bits):
    data = zd.encode(samples, RATE, bitrate=2 * bits * RATE, subtype=subtype)
    assert np.array_equal(zd.decode(data)[0], samples)
    assert len(data) < 1.02 * len(zd.encode(samples, RATE, lossless=True, subtype=subtype))


def test_a_quiet_passage_after_a_loud_one_is_soon_exact():
    samples = np.r_[MUSIC, MUSIC // 256]
    decoded = round_trip(samples, RATE, bitrate=2 * 4 * RATE)
    assert np.array_equal(decoded[RATE + RATE // 4 :], samples[RATE + RATE // 4 :])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_silence_is_exact_and_nearly_free(dtype, seed):
    music, silence = sound(RATE, 2, dtype, seed), np.zeros((10 * RATE, 2), dtype)
    alone, padded = (zd.encode(each, RATE, bitrate=128_000) for each in (music, np.r_[music, silence]))
    assert 8 * (len(padded) - len(alone)) < 0.05 * silence.size
    assert not zd.decode(padded)[0][RATE + RATE // 20 :].any()


@pytest.mark.parametrize("bits", [2, 4])
@pytest.mark.parametrize("decibels", [-20, -40, -80])
@pytest.mark.parametrize("quiet", [0, 1])
def test_a_quiet_channel_beside_a_loud_one_keeps_a_fair_snr(quiet, decibels, bits):
    samples = np.hstack([sound(2 * RATE, 1, "float32", seed) for seed in (0, 1)])
    alone = snr(samples[:, quiet], round_trip(samples[:, quiet], RATE, bitrate=bits * RATE))
    samples[:, quiet] *= 10 ** (decibels / 20)
    decoded = round_trip(samples, RATE, bitrate=2 * bits * RATE)
    assert snr(samples[:, quiet], decoded[:, quiet]) > alone - 9
    assert snr(samples[:, 1 - quiet], decoded[:, 1 - quiet]) > alone


@pytest.mark.parametrize("bits", [2, 4])
def test_a_faint_hiss_in_one_channel_does_not_spoil_the_other(bits):
    samples, hiss = sound(2 * RATE) * 3, np.random.default_rng(0).integers(-2, 3, (2 * RATE, 1), "int16")
    decoded = round_trip(np.hstack([samples, hiss]), RATE, bitrate=2 * bits * RATE)
    assert snr(samples, decoded[:, :1]) > snr(samples, round_trip(samples, RATE, bitrate=bits * RATE)) - 6


def test_a_silent_channel_leaves_its_bits_to_the_other():
    samples = sound(3 * RATE, 1, "float32")
    alone = snr(samples, round_trip(samples, RATE, bitrate=4 * RATE))
    decoded = round_trip(np.hstack([samples, 0 * samples]), RATE, bitrate=4 * RATE)
    assert snr(samples, decoded[:, :1]) > alone - 1.5
    assert not decoded[:, 1].any()


@every_goal
@pytest.mark.parametrize("workers", [1, 2])
def test_seeking_gives_the_same_samples(goal, workers, tmp_path):
    zd.write(path := tmp_path / "a.zdc", eventful(), RATE, restart_interval=0.1, **goal)
    whole = zd.Decoder().decode(path.read_bytes())
    with zd.Reader(path, workers=workers) as reader:
        for start, stop in (9000, 9001), (0, 10), (3199, 6500), (3200, 3200), (15_999, None), (-5000, -1):
            reader.select(start, stop)
            assert np.array_equal(reader.read(), whole[start:stop])
    assert np.array_equal(zd.read(Pipe(path.read_bytes(), 999), start=7000)[0], whole[7000:])


@every_goal
@pytest.mark.parametrize("part", [0.01, 0.3, 0.6])
def test_a_listener_joins_at_the_next_restart_point(goal, part):
    data = zd.encode(eventful(), RATE, restart_interval=0.1, **goal)
    heard = zd.Decoder(join=True).decode(data[int(part * len(data)) :])
    assert len(heard) > (0.8 - part) * RATE
    assert np.array_equal(heard, zd.decode(data)[0][-len(heard) :])


@pytest.mark.parametrize("opened", [io.BytesIO, Pipe])
def test_streams_of_every_rate_can_be_joined_with_cat(opened):
    streams = [zd.encode(MUSIC[:3000], RATE, **rate) for rate in (*GOALS, {"bits": 3}, GOALS[1], GOALS[1])]
    data, expected = b"".join(streams), np.concatenate([zd.decode(each)[0] for each in streams])
    assert np.array_equal(zd.read(opened(data))[0], expected)
    assert np.array_equal(zd.read(opened(data), start=7000, stop=16_000)[0], expected[7000:16_000])
    assert zd.info(opened(data), verify=True).frames == zd.info(opened(data)).frames == 18_000


@every_goal
@pytest.mark.parametrize("damage", ["flip", "drop"])
def test_damage_is_an_error_and_salvage_loses_only_what_it_reports(goal, damage):
    data = zd.encode(MUSIC, RATE, restart_interval=0.1, **goal)
    clean = zd.decode(data)[0]
    marks = [at + 14 for at in range(200, len(data) - 40) if data.startswith(b"\0ZDC", at)]
    for at in *range(200, len(data) - 40, len(data) // 20), *marks[:4]:
        broken = data[:at] + (bytes([data[at] ^ 16]) if damage == "flip" else b"") + data[at + 1 :]
        with pytest.raises(zd.StreamError):
            zd.decode(broken)
        with zd.Reader(io.BytesIO(broken), salvage=True) as reader:
            saved, expected = reader.read(), clean.copy()
        for gap in reader.gaps:
            expected[gap.start : gap.stop] = 0
        assert np.array_equal(saved, expected)
        assert (saved != clean).any(axis=1).sum() <= RATE // 5


@every_goal
def test_a_stream_cut_short_gives_all_its_whole_calls(goal):
    parts = pieces(zd.Encoder(RATE, 2, **goal), np.split(MUSIC, 100))
    with pytest.warns(zd.GapWarning):
        saved, _ = zd.decode(b"".join(parts[:61])[:-3], salvage=True)
    assert np.array_equal(saved[:9600], round_trip(MUSIC, RATE, **goal)[:9600])


@pytest.mark.parametrize(
    ("before", "after"), list(permutations([*GOALS, {"bits": 3}, {"bitrate": 40_000}], 2)), ids=str
)
def test_a_change_holds_from_the_next_sample(before, after):
    samples, encoder, decoder = sound(4 * RATE, 2), zd.Encoder(RATE, 2, **before), zd.Decoder()
    first, rest = samples[:10_001], samples[10_001:]
    head = encoder.encode(first)
    encoder.change(**after)
    tail = encoder.encode(rest)
    assert np.array_equal(decoder.decode(head), round_trip(first, RATE, **before))
    decoded, usual = decoder.decode(tail), round_trip(samples, RATE, **after)[10_001:]
    assert snr(rest[:500], decoded[:500]) > min(snr(rest[:500], usual[:500]), 60) - 4
    if "bitrate" in after:
        assert 0.95 < 8 * len(tail) / (after["bitrate"] * len(rest) / RATE) <= 1.02
    elif "bits" not in after:
        assert np.abs(decoded - rest).max() <= after.get("max_error", 0)
    data = head + tail + encoder.close()
    assert np.array_equal(zd.decode(data, start=10_500)[0], decoded[499:])
    assert zd.info(io.BytesIO(data), verify=True).frames == len(samples)


def test_frequent_changes_do_not_escape_the_bitrate():
    encoder, size = zd.Encoder(RATE, 1, bitrate=64_000), 0
    for number, chunk in enumerate(np.split(sound(4 * RATE), 16)):
        encoder.change(bitrate=(60_000, 68_000)[number % 2])
        size += len(encoder.encode(chunk))
    assert 8 * size <= 1.02 * 4 * 64_000


@every_goal
def test_a_change_before_the_first_sample_is_heard(goal):
    encoder = zd.Encoder(RATE, 2, bits=1)
    encoder.change(**goal)
    decoded, _ = zd.decode(b"".join(pieces(encoder, [MUSIC])))
    assert snr(MUSIC, decoded) > snr(MUSIC, round_trip(MUSIC, RATE, **goal)) - 1


@every_goal
def test_a_reset_forgets_the_past(goal):
    tails = []
    for past in MUSIC[:5000], eventful()[1000:6000]:
        encoder, decoder = zd.Encoder(RATE, 2, **goal), zd.Decoder()
        decoder.decode(encoder.encode(past))
        encoder.reset()
        tails.append(decoder.decode(data := encoder.encode(MUSIC)))
        assert np.array_equal(zd.Decoder(join=True).decode(data), tails[-1])
    assert snr(MUSIC, tails[0]) == pytest.approx(snr(MUSIC, tails[1]), abs=0.5)
    assert snr(MUSIC, tails[0]) > snr(MUSIC, round_trip(MUSIC, RATE, **goal)) - 1


@every_goal
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_both_ends_can_be_copied_in_mid_stream(goal, clone):
    chunks = np.array_split(eventful(), 13)
    expected = pieces(zd.Encoder(RATE, 2, restart_interval=0.3, **goal), chunks)
    encoder, decoder, decoded = zd.Encoder(RATE, 2, restart_interval=0.3, **goal), zd.Decoder(), []
    for chunk, data in zip(chunks, expected, strict=False):
        encoder, original = clone(encoder), encoder
        assert original.encode(chunk) == encoder.encode(chunk) == data
        decoded.append(decoder.decode(data[:100]))
        decoder = clone(decoder)
        decoded.append(decoder.decode(data[100:]))
    assert encoder.close() == expected[-1]
    assert np.array_equal(np.concatenate([*filter(len, decoded)]), zd.decode(b"".join(expected))[0])


@every_goal
def test_analyze_and_the_meter_report_what_a_file_gets(goal):
    samples, encoder = sound(3 * RATE, 2), zd.Encoder(RATE, 2, measure=True, **goal)
    found, data = zd.analyze(samples, RATE, **goal), b"".join(pieces(encoder, [samples]))
    assert found.bitrate == pytest.approx(8 * len(data) / 3, rel=0.02)
    assert found.bits_per_sample == pytest.approx(found.bitrate / RATE / 2)
    assert found.peak_error == np.abs(found.decoded - samples).max()
    assert found.snr == pytest.approx(encoder.snr, abs=0.3)
    assert min(encoder.snr, 200) == pytest.approx(min(snr(samples, zd.decode(data)[0]), 200))


@every_goal
def test_info_tells_the_goal_and_the_true_rate(goal):
    found = zd.info(io.BytesIO(data := zd.encode(MUSIC, RATE, **goal)))
    stated = {"bitrate": found.bitrate, "lossless": found.lossless, "max_error": found.max_error}
    assert {name: value for name, value in stated.items() if value} == goal
    assert (found.levels, found.bits) == (0, 8 * len(data) / MUSIC.size)


@every_goal
def test_only_a_variable_rate_is_format_2(goal):
    usual, variable = zd.encode(MUSIC, RATE), zd.encode(MUSIC, RATE, **goal)
    assert (usual[13], variable[13]) == (1, 2)
    assert zd.encode(MUSIC, RATE, lossless=False, bitrate=None, max_error=None) == usual


@every_goal
def test_bare_symbols_and_the_other_modes_refuse(goal):
    with pytest.raises(zd.InputError, match="fixed rate"):
        zd.SymbolEncoder(RATE, 2, **goal)
    data = zd.encode(MUSIC[:1], RATE, **goal)
    with pytest.raises(zd.Error, match="fixed rate"):
        zd.SymbolDecoder.from_config(data[13 : 13 + data[12]])
    with pytest.raises(zd.InputError, match=next(iter(goal))):
        zd.encode(MUSIC, RATE, mode="universal", **goal)


@pytest.mark.parametrize(
    "rate",
    [
        *({"bitrate": value} for value in (2 * RATE - 1, 256, 0, -1, np.nan, np.inf, "256k")),
        *({"max_error": value} for value in (-1, np.nan, np.inf, "2", True)),
        {"lossless": "no"},
        {"bits": 4, "bitrate": 128_000},
        {"lossless": True, "max_error": 1},
    ],
    ids=str,
)
def test_a_bad_rate_is_refused_by_name_and_changes_nothing(rate):
    with pytest.raises(zd.InputError, match=next(iter(rate))):
        zd.encode(MUSIC, RATE, **rate)
    encoder = zd.Encoder(RATE, 2, max_error=3)
    with pytest.raises(zd.InputError):
        encoder.change(**rate)
    assert b"".join(pieces(encoder, [MUSIC])) == zd.encode(MUSIC, RATE, max_error=3)
