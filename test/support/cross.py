"""Builds the core, the libraries and their tests for another system, with our own Makefile."""

from harness import CHECKOUT, code_block, make, run
from programs import NO_STORES


class CrossBuild:
    """`compiler` and `archiver` are commands, and `launcher` goes before a program's name."""

    def __init__(self, folder, compiler, archiver, launcher=""):
        for name in ("Makefile", "META.json", "dependencies.txt", "mk", "scripts", "src", "test"):
            (folder / name).symlink_to(CHECKOUT / name)
        self.folder, self.lib = folder, folder / "usr/lib"
        self._compiler = compiler
        self._link_flags = f"-L{self.lib} -Wl,-rpath,{self.lib} -lsnowflake_c"
        self._variables = (f"AR={archiver}", f"launcher={launcher}", *NO_STORES)

    def compile(self, *arguments):
        run(*self._compiler.split(), *arguments, cwd=self.folder)

    def _make(self, flags, *arguments):
        compiler = f"CXX={self._compiler} {flags}"
        return make(compiler, *self._variables, *arguments, cwd=self.folder).stdout

    def install(self, flags=""):
        """Builds the libraries as the unit tests would, which then need no core of their own."""
        as_for_tests = "CXXFLAGS=-O0 -DSNOWFLAKE_ASSERTIONS"
        self._make(flags, "install-lib", f"PREFIX={self.lib.parent}", as_for_tests)

    def run_tests(self, test_libraries, arguments="", flags=""):
        """Links the core's and the libraries' tests to what was installed. Returns their output."""
        (self.folder / "build/unit").mkdir()
        (self.folder / "build/unit/tested.a").symlink_to(self.lib / "libsnowflake.a")
        return self._make(
            flags,
            "test-unit",
            "FILES=$(wildcard test/unit/*_test.cpp test/library/*_test.cpp)",
            "tested_sources=",
            f"test_libraries={self._link_flags} {test_libraries} -pthread",
            f"ARGS={arguments}",
        )

    def link_c_program(self, source=None):
        """By default, it is the manual's example."""
        source = source or code_block("docs/c-library.md", "An example", "c")
        (self.folder / "program.c").write_text(source)
        self.compile("-Iusr/include", "-xc", "-c", "program.c", "-o", "program.o")
        self.compile("program.o", "-o", "program", *self._link_flags.split())
        return self.folder / "program"
