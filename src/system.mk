# What the build does differently for macOS. Linux needs the same with glibc and with musl. The
# compiler says which system it builds for. All that make, make lib and their install goals read must
# also suit GNU make 3.81 and BSD's tools, which macOS comes with.

target_machine := $(shell $(CXX) -dumpmachine 2>/dev/null)

ifneq ($(findstring darwin,$(target_machine))$(findstring macos,$(target_machine)),)

# $(call exports_of,folder) is the file that says which symbols a library exports.
exports_of = $(source_dir)src/$(1)/exports.list

extension_link = -lc++ -Wl,-unexported_symbols_list,$(call exports_of,pg) -Wl,-dead_strip
module_link = -bundle -Wl,-exported_symbols_list,$(call exports_of,stores)

c_library = libsnowflake_c.dylib
c_soname = libsnowflake_c.1.dylib
# Its thread-local variables keep it from being unloaded. Programs look for it by its install name,
# so it is linked anew each time, in case LIBDIR has changed.
.PHONY: build/lib/$(c_soname)
c_link = -dynamiclib -install_name '$(LIBDIR)/$(c_soname)' \
    -Wl,-exported_symbols_list,$(call exports_of,c)

else

exports_of = $(source_dir)src/$(1)/exports.map

# Each connection loads the extension. The loader need not search the server's libraries for our own
# symbols, nor for the weak ones that none of them has.
extension_link = -lstdc++ -Wl,--version-script=$(call exports_of,pg) \
    -Wl,-Bsymbolic,--gc-sections,-z,nodynamic-undefined-weak
module_link = -shared -Wl,--version-script=$(call exports_of,stores)

c_library = libsnowflake_c.so
c_soname = $(c_library).1
c_link = -shared -ldl -Wl,-soname,$(c_soname),--version-script=$(call exports_of,c),-z,nodelete,-z,defs

endif
