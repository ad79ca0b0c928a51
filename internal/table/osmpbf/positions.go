package osmpbf

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgtags/pgtags/internal/table/geometry"
)

const (
	// maxNodes takes 4 GB.
	maxNodes      = 250_000_000
	maxMemberWays = 20_000_000

	// A real file spends several bytes on each node and way, so past freeMembers its size limits them too.
	freeMembers = 1_000_000
	bytesPerWay = 8
)

var errTooManyNodes = fmt.Errorf("the outlines of the places are over the limit of %d million nodes or %d million ways, "+
	"or are more than a file of this size can hold: split the file with osmium extract", maxNodes/1_000_000, maxMemberWays/1_000_000)

// wanted makes a record the current element, and reports whether the caller is to get it.
func (s *scanner) wanted(r *record) (_ bool, err error) {
	if len(s.block.pairs) == 0 {
		return false, nil
	}
	e := &s.element
	e.Kind, e.ID, e.Box = r.kind, r.id, geometry.Box{}
	e.Tags, err = s.block.wantedTags(e.Tags[:0])
	return len(e.Tags) > 0 && (r.kind != Relation || e.Get("type") == "multipolygon" || e.Get("type") == "boundary"), err
}

func (s *scanner) yieldElement() error {
	if !s.yield(&s.element, nil) {
		return errStopped
	}
	return nil
}

func (s *scanner) firstVisit(r *record) error {
	if wanted, err := s.wanted(r); !wanted {
		return err
	}
	switch r.kind {
	case Node:
		r.at.addTo(&s.element.Box)
		return s.yieldElement()
	case Way:
		return s.nodes.add(r)
	}
	limit := int(min(maxMemberWays, freeMembers+s.Size/bytesPerWay))
	err := r.eachMemberWay(func(id int64) {
		if len(s.memberWays) <= limit {
			s.memberWays[id] = geometry.Box{}
		}
	})
	if len(s.memberWays) > limit {
		return errTooManyNodes
	}
	return err
}

func (r *record) eachMemberWay(visit func(id int64)) error {
	const wayMember = 1
	for r.members.more() {
		if id := r.members.nextSum(); r.memberKinds.next() == wayMember {
			visit(id)
		}
	}
	return check(&r.members, &r.memberKinds)
}

func (s *scanner) noteMemberWay(r *record) error {
	if _, member := s.memberWays[r.id]; member {
		return s.nodes.add(r)
	}
	return nil
}

func (s *scanner) finishWay(r *record) error {
	wanted, err := s.wanted(r)
	_, member := s.memberWays[r.id]
	if err != nil || !wanted && !member {
		return err
	}
	var box geometry.Box
	for r.members.more() {
		if id := r.members.nextSum(); r.lats.more() {
			s.block.point(r.lats.nextSum(), r.lons.nextSum()).addKnownTo(&box)
		} else if i, found := slices.BinarySearch(s.nodes.ids, id); found {
			s.nodes.points[i].addKnownTo(&box)
		}
	}
	if member {
		s.memberWays[r.id] = box
	}
	if err := check(&r.members, &r.lats, &r.lons); err != nil || !wanted {
		return err
	}
	s.element.Box = box
	return s.yieldElement()
}

func (s *scanner) finishRelation(r *record) error {
	if wanted, err := s.wanted(r); !wanted {
		return err
	}
	if err := r.eachMemberWay(func(id int64) { s.element.Box.Join(s.memberWays[id]) }); err != nil {
		return err
	}
	return s.yieldElement()
}

func (p point) addTo(box *geometry.Box) { box.Add(float64(p.lat)/1e7, float64(p.lon)/1e7) }

// addKnownTo passes over a node that an extract has cut off.
func (p point) addKnownTo(box *geometry.Box) {
	if p.lat <= 90e7 {
		p.addTo(box)
	}
}

// A nodeSet takes the nodes of ways, is sealed, and then learns their points.
type nodeSet struct {
	limit  int
	ids    []int64
	points []point
	next   int // in ids: the first that is not below the last node seen
}

func (n *nodeSet) add(way *record) error {
	for way.members.more() && !way.lats.more() {
		if len(n.ids) == n.limit {
			return errTooManyNodes
		}
		n.ids = append(n.ids, way.members.nextSum())
	}
	return check(&way.members)
}

func (n *nodeSet) seal() {
	slices.Sort(n.ids)
	n.ids = slices.Compact(n.ids)
	n.points = slices.Repeat([]point{{lat: math.MaxInt32}}, len(n.ids))
}

// locate seldom has to search, since most files are sorted and most nodes are not wanted.
func (n *nodeSet) locate(node *record) error {
	if n.next < len(n.ids) && n.ids[n.next] < node.id || n.next > 0 && n.ids[n.next-1] >= node.id {
		n.next, _ = slices.BinarySearch(n.ids, node.id)
	}
	if n.next < len(n.ids) && n.ids[n.next] == node.id {
		n.points[n.next] = node.at
		n.next++
	}
	return nil
}
