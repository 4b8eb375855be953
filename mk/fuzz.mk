# make fuzz runs each parser in test/fuzz under libFuzzer and the sanitizers. By hand, give it
# longer: make fuzz FUZZ_SECONDS=600. Its corpus, its log and any input that fails stay in build/fuzz.

fuzzers = $(patsubst test/fuzz/%_fuzzer.cpp,fuzz-%,$(wildcard test/fuzz/*_fuzzer.cpp))
developer_goals += fuzz $(fuzzers)

FUZZ_SECONDS ?= 3
FUZZ_CXX ?= clang++

fuzzed_sources = $(wildcard src/core/layout/*.cpp) src/core/generator/horizon_file.cpp
fuzz_flags = -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -D_GLIBCXX_ASSERTIONS

$(eval $(call variant,fuzz,$$(fuzz_flags),fuzz))
build/fuzz/%.o: override CXX = $(FUZZ_CXX)

fuzz-registry: $(call objects,fuzz,src/core/registry/record.cpp src/core/registry/store_options.cpp)
fuzz-etcd_reply: $(call objects,fuzz,src/stores/etcd/reply.cpp) | needs-build
fuzz-etcd_reply: fuzz_libs = -lcrypto

fuzz:
	$(parallel_make) $(fuzzers)

$(fuzzers): fuzz-%: build/fuzz/test/fuzz/%_fuzzer.o $(call objects,fuzz,$(fuzzed_sources))
	$(FUZZ_CXX) $(fuzz_flags) -o build/fuzz/$* $^ $(fuzz_libs)
	@mkdir -p build/fuzz/$*-corpus
	build/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/fuzz/$*- \
	    $(addprefix -dict=,$(wildcard test/fuzz/$*.dict)) build/fuzz/$*-corpus \
	    2>build/fuzz/$*.log || { tail -n 60 build/fuzz/$*.log; exit 1; }
	@tail -n 1 build/fuzz/$*.log
