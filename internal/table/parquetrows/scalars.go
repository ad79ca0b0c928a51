package parquetrows

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A scalar writes the values of one type as text that Postgres would read.
type scalar struct {
	append func(dst []byte, value parquet.Value) []byte
	number bool // or Boolean: JSON needs no quotes for it
}

const localTimestamp = "2006-01-02T15:04:05.999999999"

func logicalTypeOf(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func scalarOf(t parquet.Type) scalar {
	switch logical := logicalTypeOf(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return scalar{append: func(dst []byte, v parquet.Value) []byte { return append(dst, v.ByteArray()...) }}
	case *format.UUIDType:
		return scalar{append: appendUUID}
	case *format.DecimalType:
		return decimal(logical.Scale)
	case *format.DateType:
		return instant(24*time.Hour, time.DateOnly)
	case *format.TimeType:
		return instant(logical.Unit.Value.Duration(), "15:04:05.999999999")
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return instant(logical.Unit.Value.Duration(), time.RFC3339Nano)
		}
		return instant(logical.Unit.Value.Duration(), localTimestamp)
	case *format.IntType:
		if !logical.IsSigned {
			return scalar{appendUnsigned, true}
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return scalar{func(dst []byte, v parquet.Value) []byte { return strconv.AppendBool(dst, v.Boolean()) }, true}
	case parquet.Int32, parquet.Int64:
		return scalar{func(dst []byte, v parquet.Value) []byte { return strconv.AppendInt(dst, integer(v), 10) }, true}
	case parquet.Float:
		return scalar{func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, float64(v.Float()), 32) }, true}
	case parquet.Double:
		return scalar{func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, v.Double(), 64) }, true}
	case parquet.Int96:
		return scalar{append: appendJulianTimestamp}
	}
	return scalar{append: appendBinary}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(dst []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

// appendFloat takes NaN for a missing value, as data frames do.
func appendFloat(dst []byte, number float64, bits int) []byte {
	if math.IsNaN(number) {
		return dst
	}
	if math.Abs(number) >= 1e21 || number != 0 && math.Abs(number) < 1e-7 {
		return strconv.AppendFloat(dst, number, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, bits)
}

// appendBinary keeps text as it is, since older writers do not mark their strings.
func appendBinary(dst []byte, v parquet.Value) []byte {
	data := v.ByteArray()
	if v.Kind() == parquet.ByteArray && bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) {
		return append(dst, data...)
	}
	return hex.AppendEncode(dst, data)
}

func appendUUID(dst []byte, v parquet.Value) []byte {
	id := v.ByteArray()
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func decimal(scale int32) scalar {
	const largestScale = 76 // of Arrow's widest decimal
	return scalar{number: true, append: func(dst []byte, v parquet.Value) []byte {
		var unscaled big.Int
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled.SetInt64(integer(v))
		} else if data := v.ByteArray(); unscaled.SetBytes(data).BitLen() == 8*len(data) && len(data) > 0 {
			unscaled.Sub(&unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data)))) // two's complement
		}
		if scale < 0 || scale > largestScale {
			return fmt.Appendf(dst, "%de%d", &unscaled, -int64(scale))
		}
		if unscaled.Sign() < 0 {
			dst = append(dst, '-')
		}
		digits := fmt.Appendf(nil, "%0*d", int(scale)+1, unscaled.Abs(&unscaled))
		point := len(digits) - int(scale)
		dst = append(dst, digits[:point]...)
		if scale > 0 {
			dst = append(append(dst, '.'), digits[point:]...)
		}
		return dst
	}}
}

// instant writes a count of units since 1970, or since midnight.
func instant(unit time.Duration, layout string) scalar {
	return scalar{append: func(dst []byte, v parquet.Value) []byte {
		count := integer(v)
		if unit >= time.Second {
			return time.Unix(count*int64(unit/time.Second), 0).UTC().AppendFormat(dst, layout)
		}
		perSecond := int64(time.Second / unit)
		return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC().AppendFormat(dst, layout)
	}}
}

// appendJulianTimestamp writes Spark's INT96: nanoseconds since midnight, then the Julian day.
func appendJulianTimestamp(dst []byte, v parquet.Value) []byte {
	const julianDayOf1970, secondsPerDay = 2440588, 24 * 60 * 60
	words := v.Int96()
	seconds, nanoseconds := (int64(words[2])-julianDayOf1970)*secondsPerDay, int64(words[1])<<32|int64(words[0])
	return time.Unix(seconds, nanoseconds).UTC().AppendFormat(dst, localTimestamp)
}
