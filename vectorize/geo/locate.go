package geo

const (
	cellsPerDegree = 2
	gridRows       = 180 * cellsPerDegree
	gridColumns    = 360 * cellsPerDegree

	// mixed marks a cell that a border runs through. No code has these letters.
	mixed Country = 1
)

// Locate returns the country at a position in degrees. It returns 0 on open sea,
// on unclaimed land, and for coordinates that are out of range or NaN.
func Locate(lat, lon float64) Country {
	if inRange := lat >= -90 && lat <= 90 && lon >= -180 && lon <= 180; !inRange {
		return 0
	}
	row := &atlas().grid[rowOf(lat)]
	if country := row.cells[columnOf(lon)]; country != mixed {
		return country
	}
	// Polygons that are cut at the antimeridian end at 180 or at 179.99999.
	const edgeOfMap = 179.99998
	return row.search(lat, max(min(lon, edgeOfMap), -edgeOfMap))
}

// A grid answers most positions from one cell. In a cell with a border it casts
// a ray, but only against the few edges that reach the cell's row.
type grid [gridRows]gridRow

type gridRow struct {
	cells [gridColumns]Country
	bands []band
}

// A band is the part of one polygon that lies in one row.
type band struct {
	west, east float64
	country    Country
	edges      []edge
}

// An edge runs from its south end to its north end.
type edge struct {
	southLat, southLon, northLat, lonPerLat float64
}

func (e edge) lonAt(lat float64) float64 {
	return e.southLon + (lat-e.southLat)*e.lonPerLat
}

func rowOf(lat float64) int    { return min(int((lat+90)*cellsPerDegree), gridRows-1) }
func columnOf(lon float64) int { return min(int((lon+180)*cellsPerDegree), gridColumns-1) }

func (r *gridRow) search(lat, lon float64) Country {
	for i := range r.bands {
		if b := &r.bands[i]; b.west <= lon && lon <= b.east && b.contains(lat, lon) {
			return b.country
		}
	}
	return 0
}

func (b *band) contains(lat, lon float64) bool {
	inside := false
	for _, e := range b.edges {
		if e.southLat <= lat && lat < e.northLat && lon < e.lonAt(lat) {
			inside = !inside
		}
	}
	return inside
}

func newGrid(regions []region) *grid {
	g := new(grid)
	for i := range regions {
		for _, rings := range regions[i].Geometry.Polygons {
			g.addPolygon(rings, regions[i].country())
		}
	}
	for i := range g {
		g[i].fill((float64(i)+0.5)/cellsPerDegree - 90)
	}
	return g
}

func (g *grid) addPolygon(rings polygon, country Country) {
	var started [gridRows]bool
	for _, ring := range rings {
		for i := 1; i < len(ring); i++ {
			south, north := ring[i-1], ring[i]
			if south[1] > north[1] {
				south, north = north, south
			}
			for row := rowOf(south[1]); row <= rowOf(north[1]); row++ {
				if !started[row] {
					started[row] = true
					g[row].bands = append(g[row].bands, band{west: 180, east: -180, country: country})
				}
				g[row].addEdge(south, north, float64(row)/cellsPerDegree-90)
			}
		}
	}
}

// addEdge adds an edge to the row's last band and marks the cells that it crosses.
func (r *gridRow) addEdge(south, north [2]float64, rowLat float64) {
	b := &r.bands[len(r.bands)-1]
	from, to := south[0], north[0]
	if south[1] < north[1] { // a ray never crosses a level edge
		e := edge{south[1], south[0], north[1], (north[0] - south[0]) / (north[1] - south[1])}
		b.edges = append(b.edges, e)
		from, to = e.lonAt(max(south[1], rowLat)), e.lonAt(min(north[1], rowLat+1.0/cellsPerDegree))
	}
	west, east := min(from, to), max(from, to)
	b.west, b.east = min(b.west, west), max(b.east, east)
	for column := columnOf(west); column <= columnOf(east); column++ {
		r.cells[column] = mixed
	}
}

// fill gives each cell without a border its country, searching once for each run of them.
func (r *gridRow) fill(middleLat float64) {
	for column := range r.cells {
		switch {
		case r.cells[column] == mixed:
		case column > 0 && r.cells[column-1] != mixed:
			r.cells[column] = r.cells[column-1]
		default:
			r.cells[column] = r.search(middleLat, (float64(column)+0.5)/cellsPerDegree-180)
		}
	}
}
