package geometry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkb"
	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"
)

const (
	maxDepth = 64
	// maxPoints is as many as the longest row holds. The library allocates whatever a count asks for.
	maxPoints = 1 << 20
)

var (
	errCutShort = errors.New("its WKB is cut short")
	errTooDeep  = fmt.Errorf("its collections nest deeper than the limit of %d", maxDepth)
)

func init() { wkbcommon.MaxGeometryElements = [4]int{1: maxPoints, 2: maxPoints, 3: maxPoints} }

// addWKB reads one geometry. It steps into collections itself, since the library would recurse without a limit.
func (b *Box) addWKB(input *bytes.Buffer, depth int) error {
	const postGISFlags, hasSRID = 0xe000_0000, 0x2000_0000
	data := input.Bytes()
	switch {
	case depth > maxDepth:
		return errTooDeep
	case len(data) > 0 && data[0] > wkbcommon.NDRID:
		return ErrUnknown
	case len(data) < 5:
		return errCutShort
	}
	order := [...]binary.ByteOrder{wkbcommon.XDRID: binary.BigEndian, wkbcommon.NDRID: binary.LittleEndian}[data[0]]
	code, countAt := order.Uint32(data[1:]), 5
	if code&hasSRID != 0 && len(data) >= 9 {
		if err := checkSRID(int(order.Uint32(data[5:]))); err != nil {
			return err
		}
		countAt = 9
	}
	switch shape := code &^ postGISFlags % 1000; {
	case shape < wkbcommon.PointID || shape > wkbcommon.GeometryCollectionID:
		return fmt.Errorf("WKB shape %d is not a point, line, polygon or collection", shape)
	case shape <= wkbcommon.PolygonID && code&postGISFlags != 0:
		return b.addDecoded(ewkb.Read(input))
	case shape <= wkbcommon.PolygonID:
		return b.addDecoded(wkb.Read(input, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN)))
	case len(data) < countAt+4:
		return errCutShort
	}
	input.Next(countAt + 4)
	for range order.Uint32(data[countAt:]) {
		if err := b.addWKB(input, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) addDecoded(shape geom.T, err error) error {
	if _, tooLarge := errors.AsType[wkbcommon.ErrGeometryTooLarge](err); tooLarge || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	if err == nil {
		b.addShape(shape)
	}
	return err
}

func (b *Box) addShape(shape geom.T) {
	if collection, ok := shape.(*geom.GeometryCollection); ok {
		for _, part := range collection.Geoms() {
			b.addShape(part)
		}
		return
	}
	for points := shape.FlatCoords(); len(points) > 0; points = points[shape.Stride():] {
		b.Add(points[1], points[0])
	}
}
