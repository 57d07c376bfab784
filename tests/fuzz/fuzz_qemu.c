/* QEMU's messages to a card, and so whatever a guest may do to its configuration space and BARs. */
#include "base/units.h"
#include "fuzz.h"
#include "hca/qemu/proxy.h"

static bool serve(void *proxy, const struct card_dma *dma)
{
	return proxy_transfer(proxy, dma);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct proxy proxy = { fuzz_socket(data, size) };
	const struct card_config config = { .narrow_bars = true,
					    .context = &proxy,
					    .serve = serve };
	struct error err;
	int rc = card_create(&proxy.card, &config, &err);

	assert(!rc);
	for (uint64_t now_ns = 0; !proxy_answer(&proxy, &err); now_ns += NS_PER_S)
		card_run(proxy.card, now_ns);
	card_destroy(proxy.card);
	proxy_close(&proxy);
	return 0;
}
