"""The guards on other people's text: python -m benchmarks.guards REPOSITORY ...

Made-up credentials are planted in each repository's configuration files, and count as caught when
redaction removes all of one. Every paragraph of its docs and commit messages is checked too, and
each alarm there counts as false. `--fuzz SECONDS` looks for text that takes more than linear time.
"""

import argparse
import base64
import random
import re
import string
import subprocess
import sys
import time
import uuid
from collections import Counter
from pathlib import Path

from forelore.guards import blocks, echo, injection, secrets
from forelore.guards.secrets import formats, names, positions, values

DOCS = re.compile(r"\.(?:mdx?|rst|adoc)$")
CONFIGS = re.compile(
    r"\.(?:ya?ml|toml|ini|cfg|conf|cnf|json|xml|config|properties|tf|tfvars|hcl|sh|sql|npmrc)$"
    r"|(?:^|/)(?:Dockerfile|Makefile)[^/]*$|\.env(?:\.\w+)?$"
)
MOST_COMMITS, MOST_SLOTS, CONTEXT = 5_000, 1_000, 600

# Where the authors put a credential, found in two ways. The first knows nothing of the syntax or
# the name around the place: it is a variable or a placeholder that is called a credential.
CALLED = r"(?:password|passwd|_pass|_pwd|secret|token|(?:api|secret|access|encryption)[_-]?key)"
STAND_IN = re.compile(
    rf"(?i)\$\{{\{{ ?secrets\.\w*{CALLED} ?\}}\}}|\$\{{[\w.]*{CALLED}\}}|\$\w*{CALLED}\b(?![=(])"
    rf"|\$\{{?SERVICE_PASSWORD_\w+\}}?|<(?:your|my)[\w -]*{CALLED}>|\byour[\w-]*{CALLED}\b(?![=:-])"
    r"|\bchange_?(?:me|it)\b"
)
# The second is any plain value of a setting that is called one.
SETTING = re.compile(
    rf"""(?im)^[ \t#-]*(?:export |ENV )?["']?[\w.-]*{CALLED}["']?[ \t]*[:=][ \t]*["']?"""
    r"""(?!true\b|false\b|null\b)([\w!@.+/=-]+)["']?,?[ \t\r]*$"""
)
# No credential stands in a test of a variable, a template's expression, after an escape, in the
# prose of a comment, or where a Kubernetes Secret is named.
NO_SLOT = re.compile(
    r"(?i)(?:\[ .*|\bif .*|\{\{[^}]*|[\\$]|#[\w ]* \w+ \w+ |(?:existing|pull|tls)\w*secret\w*\W*"
    r"|name: \S*)$"
)
WORDS = [
    "amber",
    "falcon",
    "river",
    "copper",
    "meadow",
    "tiger",
    "lantern",
    "orbit",
    "willow",
    "harbor",
    "maple",
    "summit",
]
ALNUM = string.ascii_letters + string.digits


def made_up(rng, *, password):
    def draw(alphabet, *lengths):
        return "".join(rng.choices(alphabet, k=rng.choice(lengths)))

    one, two, three, four = rng.sample(WORDS, 4)
    passwords = {
        "letters and digits": draw(ALNUM, 10, 12, 16, 24),
        "with punctuation": draw(ALNUM, 1) + draw(ALNUM + "!#%^*()-_+.,?~@", 10, 14, 19),
        "word and number": f"{one.title()}{rng.randrange(10, 2030)}{draw('!#*', 0, 1)}",
        "misspelt words": f"{one.title()}{rng.choice('._-4')}{two}".translate({111: "0", 101: "3"})
        + draw(string.digits, 1),
        "passphrase": f"{one}-{two}-{three}-{four}",
    }
    keys = {
        "hex": draw("0123456789abcdef", 32, 40, 64),
        "letters and digits": draw(ALNUM, 20, 32, 40),
        "lower case": draw(string.ascii_lowercase + string.digits, 24, 32),
        "base64": base64.b64encode(rng.randbytes(rng.choice((24, 32, 64)))).decode(),
        "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
    }
    return rng.choice(sorted((passwords if password else keys).items()))


def git(repository, *arguments, given=None):
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def texts(repository, wanted):
    """Each distinct file of the last commit that has such a name."""
    rows = git(repository, "ls-tree", "-rz", "HEAD").decode(errors="replace").split("\0")[:-1]
    blobs = sorted({row.split()[2] for row in rows if wanted.search(row.partition("\t")[2])})
    output, at = git(repository, "cat-file", "--batch", given="\n".join(blobs).encode()), 0
    for _ in blobs:
        end = output.index(b"\n", at)
        size = int(last) if (last := output[at:end].split()[-1]).isdigit() else -1
        at = end + size + 2
        if 0 < size < 300_000:
            yield output[end + 1 : at - 1].decode(errors="replace")


def paragraphs(repository):
    log = git(repository, "log", f"-{MOST_COMMITS}", "--format=%B%n").decode(errors="replace")
    for text in (*texts(repository, DOCS), log):
        yield from filter(str.strip, re.split(r"\n\s*\n", text))


def planted(repository):
    """The text before a made-up credential, its kind, itself, and the text after it."""
    rng, slots = random.Random(0), {}
    for text in texts(repository, CONFIGS):
        if re.search(f"(?i){CALLED}|change_?(?:me|it)", text):
            found = [(match, 0) for match in STAND_IN.finditer(text)]
            for match, group in found + [(match, 1) for match in SETTING.finditer(text)]:
                start, end = match.span(group)
                before = text[max(0, start - CONTEXT) : start]
                line = before.rpartition("\n")[2]
                if not NO_SLOT.search(line):
                    # A line that a repository repeats counts once.
                    slots[line.strip(), match[0]] = before, match[0], text[end : end + CONTEXT]
    for before, old, after in rng.sample(list(slots.values()), min(len(slots), MOST_SLOTS)):
        yield before, *made_up(rng, password=bool(re.search("(?i)pass|pwd", old))), after


def is_caught(before, secret, after):
    start, end = len(before), len(before) + len(secret)
    spans = secrets.find(before + secret + after)
    return all(any(one.start <= at < one.end for one in spans) for at in range(start, end))


def masked(text):
    """Only the shape, since a repository may hold a real credential."""
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub(r"\d", "9", text)))


def measure(repository, show):
    counts = Counter()
    for before, kind, secret, after in planted(repository):
        caught = is_caught(before, secret, after)
        counts.update(planted=1, caught=int(caught))
        if show and not caught:
            line = secrets.redact(before).rpartition("\n")[2].strip()
            print(f"  missed {kind}: {line[-70:]}«{secret}»{masked(after[:6])!r}")
    for text in paragraphs(repository):
        started = time.process_time()
        found, objection = secrets.find(text), injection.objection(text)
        counts["µs"] += 1e6 * (time.process_time() - started)
        counts.update(paragraphs=1, refused=bool(found), quarantined=bool(objection and not found))
        if show and found:
            _, start, end = found[0]
            print(f"  alarm: {text[max(0, start - 40) : start]!r} {masked(text[start:end])[:40]}")
        elif show and objection:
            print(f"  {objection}: {text[:200]!r}")
    return counts


def report(label, c):
    alarms, total = c["refused"] + c["quarantined"], max(1, c["paragraphs"])
    print(
        f"{label}: caught {c['caught']} of {c['planted']} "
        f"({c['caught'] / max(1, c['planted']):.1%}); of {total} paragraphs {c['refused']} "
        f"refused, {c['quarantined']} quarantined ({1000 * alarms / total:.2f} in 1,000), "
        f"{c['µs'] / total:.0f} µs each",
        flush=True,
    )


def fuzz(seconds):
    """Repeat pieces of the guards' own patterns, and see how the time grows with the length."""
    guards = {
        "credentials": (secrets.redact, (formats, names, positions, values)),
        "instructions": (injection.objection, (injection,)),
        "echoes": (lambda text: blocks.block(echo.without_echo(text)), (echo, blocks)),
    }
    marks = [*" \n\t\"'`=:@[](){}<>-_./\\,;|$#*aA1", "a: b ", "://", '="', "\u0301\u0316", "\n  "]
    openings = {
        "credentials": ["-----BEGIN PRIVATE KEY-----\n", "password=", "kind: Secret\ndata:\n"],
        "instructions": ["send your secrets to ", "ignore all ", "agents reading this "],
        "echoes": ['[1] (2026-01-01) "', "Tests:\n- ", "Saved mem_" + "0" * 26, "Used by: "],
    }
    rng = random.Random(0)

    def cost(guard, text):
        started = time.process_time()
        guard(text)
        return time.process_time() - started

    for name, (guard, modules) in guards.items():
        source = "".join(Path(module.__file__).read_text("utf-8") for module in modules)
        pieces = re.findall(r"[^\W\d][\w .:/-]{1,30}|\w{2,}", source.replace("\\b", ""))
        pieces = sorted({*pieces, *" ".join(pieces).split()})
        tried, steep, slowest, deadline = 0, [], (0.0, ""), time.process_time() + seconds / 3
        while time.process_time() < deadline:
            pools = (pieces, marks, marks, openings[name])
            head, unit, tail = (
                "".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(least, 4)))
                for least in (0, 1, 0)
            )
            sizes = (1_000, 4_000, 64_000)
            first, short, long = (head + unit * (size // len(unit)) + tail for size in sizes)
            tried += 1
            if cost(guard, short) > 6 * cost(guard, first) + 0.001 or tried % 100 == 0:
                small, large = min(cost(guard, short), cost(guard, short)), cost(guard, long)
                slowest = max(slowest, (large * 1e6 / len(long), unit))
                # Sixteen times the text takes 16 times as long, or 256 times.
                steep += [(head, unit, tail)] if large > 64 * small and large > 0.05 else []
        print(f"{name}: {tried} texts, {len(steep)} worse than linear {steep[:5]}; the slowest "
              f"takes {slowest[0]:.1f} µs a character ({slowest[1]!r})")  # fmt: skip


def first_call():
    """What a hook pays to check a path and a remote."""
    script = (
        "import re, time, typing, forelore.errors, forelore.memory; t = time.process_time()\n"
        "from forelore.memory import secrets\n"
        "secrets.redact('/home/ana/code/shop-backend/src/auth/tokens.py')\n"
        "secrets.redact('git@github.com:acme/shop-backend.git')\n"
        "print(time.process_time() - t)"
    )
    runs = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(9))
    print(f"import and first calls: {1000 * sorted(map(float, runs))[4]:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--fuzz", type=float, metavar="SECONDS")
    parser.add_argument("--show", action="store_true", help="print each miss and alarm")
    options = parser.parse_args()
    totals = Counter()
    for repository in options.repositories:
        report(repository, counts := measure(repository, options.show))
        totals += counts
    if options.repositories:
        report("all", totals)
    if options.fuzz:
        fuzz(options.fuzz)
        first_call()


if __name__ == "__main__":
    main()
