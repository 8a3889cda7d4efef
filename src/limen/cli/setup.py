"""Install CmdStan and compile limen's Stan programs now, rather than on first use.

Afterwards no fit needs the network. The wheel for your platform comes with the programs, and needs
CmdStan only for programs of your own. LIMEN_CACHE moves the cache; CMDSTAN names a CmdStan of your
own.
"""

from argparse import ArgumentParser, Namespace

from limen.engine import bundled_program, compile_program, find_toolchain, precompile_header
from limen.resources import PROGRAMS, STAN


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-compile", action="store_true", help="only install CmdStan, as your own programs need"
    )
    parser.add_argument(
        "--header",
        action="store_true",
        help="precompile Stan's header (1 GB): worth it if you will compile many programs",
    )


def run(args: Namespace) -> None:
    programs = sorted(STAN.glob("*.stan"))
    if not (args.no_compile or args.header) and all(map(bundled_program, programs)):
        print(f"CmdStan:  not needed, since the programs came compiled\nPrograms: {PROGRAMS}")
        return
    toolchain = find_toolchain()
    if args.header:
        precompile_header()
    if not args.no_compile:
        for program in programs:
            compile_program(program)
    print(f"CmdStan:  {toolchain.cmdstan}\nPrograms: {toolchain.programs}")
