# The C++ test programs. They need no PostgreSQL.

developer_goals += test-unit test-asan test-tsan test-sim

# RapidCheck's seed. Give another to explore: make test-unit SEED=$RANDOM
SEED ?= 1

tested_sources += $(wildcard src/core/*/*.cpp)
test_libraries += -lrapidcheck -lgmock -lgtest_main -lgtest -pthread

# The sanitizers of GCC 12 crash at random on kernels that spread addresses more widely than it knew.
# For another processor, name an emulator here instead.
launcher = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# $(call test_program,name,test sources,compiler flags) defines the goal test-<name>. The code under
# test is an archive, so a program links only the part that it uses.
define test_program
$(call variant,$(1),$(3))

build/$(1)/tested.a: $$$$(call objects,$(1),$$$$(tested_sources))
	$$(RM) $$@ && $$(AR) rcs $$@ $$^

test-$(1): $(call objects,$(1),$(or $(FILES),$(2))) build/$(1)/tested.a
	$$(CXX) $(3) -o build/$(1)/tests $$^ $$(test_libraries)
	RC_PARAMS=seed=$$(SEED) $$(launcher) build/$(1)/tests --gtest_brief=1 $$(ARGS)
endef

unit_tests = $(wildcard test/unit/*_test.cpp)
asan_flags = -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

$(eval $(call test_program,unit,$(unit_tests),-O0))
$(eval $(call test_program,asan,$(unit_tests),$$(asan_flags)))
$(eval $(call test_program,tsan,$(unit_tests) test/library/threads_test.cpp,-g1 -fsanitize=thread))
build/tsan/tested.a: $(call objects,tsan,$(lib_sources))
$(eval $(call test_program,sim,$(wildcard test/sim/*.cpp),-O2))
build/sim/tested.a: tested_sources := $(filter-out src/core/layout/%,$(tested_sources))
test-sim: test_libraries += -lboost_context
