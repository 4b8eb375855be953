# The program pg_snowflake is built where its headers are found, unless with_cli=yes or no decides.
cli_flags = $(CPPFLAGS) -isystem $(includedir) -DSNOWFLAKE_VERSION='"$(EXTVERSION)"'
with_cli := $(shell $(CXX) $(cli_flags) -include libpq-fe.h -include CLI/Version.hpp \
    -include csv.h -include nlohmann/json_fwd.hpp -E -x c++ /dev/null >/dev/null 2>&1 && echo yes)

cli_objects = $(patsubst %.cpp,%.o,$(call sources,src/cli/*.cpp src/cli/*/*.cpp))
EXTRA_CLEAN += pg_snowflake $(cli_objects) $(cli_objects:.o=.d)

$(cli_objects): %.o: %.cpp $(srcdir)/META.json
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) $(cli_flags) -c -o $@ $<

# Optimizing CLI11 would take longer than the rest of the build, to parse one command line.
src/cli/main.o: cli_flags += -O0 -g0 -U_FORTIFY_SOURCE

pg_snowflake: $(cli_objects) $(filter src/core/layout/%,$(OBJS))
	$(CXX) $(CXXFLAGS) -o $@ $^ $(LDFLAGS) $(LDFLAGS_EX) $(libpq) -lcsv

.PHONY: all-cli install-cli uninstall-cli
all: all-cli
install: install-cli
uninstall: uninstall-cli

ifeq ($(with_cli),yes)
all-cli: pg_snowflake
install-cli: pg_snowflake
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(bindir)/'
else
all-cli:
	@echo 'Not building the program pg_snowflake. It takes the headers of libpq, CLI11, libcsv and nlohmann/json.'
endif

uninstall-cli:
	rm -f '$(DESTDIR)$(bindir)/pg_snowflake'

-include $(cli_objects:.o=.d)
