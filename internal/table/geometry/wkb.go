package geometry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The shapes of well-known binary. Those from multiPoint to collection hold whole geometries.
const (
	point      = 1
	lineString = 2
	polygon    = 3
	multiPoint = 4
	collection = 7
)

// PostGIS sets these bits in the shape. ISO adds 1000 for Z, 2000 for M and 3000 for both.
const (
	hasZ    = 1 << 31
	hasM    = 1 << 30
	hasSRID = 1 << 29
)

const maxDepth = 64

var errCutShort = errors.New("its WKB is cut short")

// addWKB reads the geometry at the start of data, and returns what follows it.
func (b *Box) addWKB(data []byte, depth int) (rest []byte, err error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("its collections nest deeper than the limit of %d", maxDepth)
	case len(data) == 0:
		return nil, errCutShort
	case data[0] > 1:
		return nil, ErrUnknown
	}
	r := wkbReader{data: data[1:], order: binary.LittleEndian}
	if data[0] == 0 {
		r.order = binary.BigEndian
	}
	switch shape := r.header(); {
	case r.err != nil:
	case shape == point:
		r.points(b, 1)
	case shape == lineString:
		r.points(b, r.word())
	case shape == polygon:
		for rings := r.word(); rings > 0 && r.err == nil; rings-- {
			r.points(b, r.word())
		}
	case shape >= multiPoint && shape <= collection:
		for parts := r.word(); parts > 0 && r.err == nil; parts-- {
			r.data, r.err = b.addWKB(r.data, depth+1)
		}
	default:
		return nil, fmt.Errorf("WKB shape %d is not a point, line, polygon or collection", shape)
	}
	return r.data, r.err
}

type wkbReader struct {
	data       []byte
	order      binary.ByteOrder
	pointBytes int
	err        error
}

func (r *wkbReader) word() uint32 {
	if len(r.data) < 4 {
		r.err = errCutShort
		return 0
	}
	word := r.order.Uint32(r.data)
	r.data = r.data[4:]
	return word
}

func (r *wkbReader) header() (shape uint32) {
	code := r.word()
	iso := code &^ (hasZ | hasM | hasSRID)
	r.pointBytes = 16
	if code&hasZ != 0 || iso/1000&1 != 0 {
		r.pointBytes += 8
	}
	if code&hasM != 0 || iso/1000&2 != 0 {
		r.pointBytes += 8
	}
	if code&hasSRID != 0 {
		if srid := r.word(); r.err == nil {
			r.err = checkSRID(int(srid))
		}
	}
	return iso % 1000
}

func (r *wkbReader) points(box *Box, count uint32) {
	for range count {
		if len(r.data) < r.pointBytes {
			r.err = errCutShort
			return
		}
		lon, lat := math.Float64frombits(r.order.Uint64(r.data)), math.Float64frombits(r.order.Uint64(r.data[8:]))
		if empty := math.IsNaN(lat) && math.IsNaN(lon); !empty {
			box.Add(lat, lon)
		}
		r.data = r.data[r.pointBytes:]
	}
}
