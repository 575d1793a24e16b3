package provider

import "github.com/clawrun/clawrun/internal/config"

// Price returns what the operator says that the model costs, if anything.
func (c *Client) Price() (config.Price, bool) { return c.options.Settings.PriceOf(c.Model()) }

// priced fills in a cost that the provider did not report.
func (c *Client) priced(used Usage) Usage {
	if used.CostUSD == 0 {
		used.CostUSD, _ = c.Cost(used)
	}
	return used
}

// Cost returns what some tokens cost, if the model has a price.
func (c *Client) Cost(used Usage) (usd float64, priced bool) {
	price, priced := c.Price()
	fresh := max(0, used.InputTokens-used.CachedTokens-used.CacheWriteTokens)
	return (float64(fresh)*price.Input + float64(used.CachedTokens)*price.Cached +
		float64(used.CacheWriteTokens)*price.CacheWrite + float64(used.OutputTokens)*price.Output) / config.TokensPerPrice, priced
}
