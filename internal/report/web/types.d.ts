// The page's data. The Go types of the same names say what each field means.

// Report, in Go; the DOM has taken that name.
interface ReportData {
  threshold: number;
  lowestStep: number;
  summary: Summary;
  tags: TagRow[];
  places: Places;
  categories: Categories;
  weeks: WeekOfTag[];
  cultures: Cultures;
  words: Word[];
  doubts: Doubt[];
}

interface Count { name: string; count: number }
type Curve = number[];
interface Test { right?: Curve; wrong?: Curve; truths: number }

interface Summary {
  rows: number;
  withHours: number;
  withPosition: number;
  storedTags: number;
  additions?: Curve;
  placesGaining?: Curve;
  firstTags?: Curve;
  completion: Test | null;
  classification: Test | null;
  tagsPerPlace: Count[];
  countries: Count[];
  scripts: Count[];
}

interface TagRow {
  name: string;
  inModel: boolean;
  stored: number;
  gains?: Curve;
  completion?: Test;
  classification?: Test;
  holders?: number[];
  candidates?: number[];
  scores?: number[];
}

// If there are no places, the lists are null.
interface Places {
  ids: string[];
  names: string[] | null;
  countries: string[];
  lats: number[];
  lons: number[];
  stored: number[];
  tagLists: string[];
  withheld: Record<number, [number, number]>;
}

interface Categories { clusters: Cluster[]; whyEmpty: string; pairs: Pair[]; hasTree: boolean }
interface Cluster extends Point { tag: string; family: string; path?: string[]; places: (Point & { name: string; id?: string })[] }
interface Pair { tags: [string, string]; similarity: number; distance: number }

interface WeekOfTag { tag: string; country: string; places: number; open: number[] }

interface Cultures { places: number; cultures: string[]; rows: CultureRow[] }
interface CultureRow { tag: string; cells: CultureCell[] }
interface CultureCell { share: number; mark: number }

interface Word { spellings: string[]; countries: WordInCountry[]; contrast: number }
interface WordInCountry { country: string; places: number; tags: Count[] }

interface Doubt { place: number; doubted: string; doubtedScore: number; likelier: string; score: number }

type Atlas = import("topojson-specification").Topology<{
  countries: import("topojson-specification").GeometryCollection<{ name: string }>;
}>;

declare const topojson: typeof import("topojson-client");
