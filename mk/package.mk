# The release's files.

developer_goals += dist deb

release = $(EXTENSION)-$(EXTVERSION)

# The archive for PGXN. It holds the last commit, not the working tree.
dist: needs-dist
	git archive --format=zip --prefix=$(release)/ --output=$(release).zip HEAD

deb: needs-deb
	scripts/build-deb $(EXTVERSION) build/deb
