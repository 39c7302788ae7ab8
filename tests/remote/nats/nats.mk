# Workers on a real NATS server. The Makefile includes this file.

NATS_SERVER := $(TOOLS)/nats/usr/sbin/nats-server

.PHONY: test-nats

test-nats: $(INSTALLED) $(NATS_SERVER)
	$(BIN)/pytest -q tests/remote/nats

# Debian's build is unpacked and not installed, which would start it as a service.
$(NATS_SERVER):
	mkdir -p $(TOOLS)/nats
	cd $(TOOLS)/nats && { apt-get download -qq nats-server || { apt-get update -qq && apt-get download -qq nats-server; }; }
	cd $(TOOLS)/nats && dpkg -x nats-server_*.deb . && rm nats-server_*.deb
	touch $@
