package listing

import (
	"math"
	"strconv"
)

// Rounded drops the noise of a sum in binary.
func Rounded(usd float64) float64 { return math.Round(usd*1e9) / 1e9 }

// Dollars has cents in a table, and every digit in CSV.
func Dollars(usd float64, format Format) string {
	if format == Table && (usd == 0 || usd >= 0.01) {
		return strconv.FormatFloat(usd, 'f', 2, 64)
	}
	return strconv.FormatFloat(Rounded(usd), 'f', -1, 64)
}
