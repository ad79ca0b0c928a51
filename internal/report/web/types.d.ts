// The page's data. The Go types of the same names say what each field means.

// Report, in Go; the DOM has taken that name.
interface ReportData {
  threshold: number;
  summary: Summary;
  tags: TagRow[];
  additions: Addition[];
  maps: TagMap[];
  categories: Categories;
  weeks: WeekOfTag[];
  cultures: Cultures;
  words: Word[];
  doubts: Doubt[];
}

interface Count { name: string; count: number }
interface Rates { precision: number; recall: number; f1: number }
interface RatesAt extends Rates { threshold: number }
interface AdditionsAt { threshold: number; additions: number }
interface Test extends Rates { right: number; wrong: number; truths: number; curve: RatesAt[] }

interface Summary {
  rows: number;
  withHours: number;
  withPosition: number;
  storedTags: number;
  additions: number;
  placesGaining: number;
  firstTags: number;
  completion: Test | null;
  classification: Test | null;
  additionsCurve: AdditionsAt[];
  tagsPerPlace: Count[];
  countries: Count[];
  scripts: Count[];
}

interface TagRow {
  name: string;
  inModel: boolean;
  stored: number;
  gains: number;
  additionsRight: number | null;
  precision: number | null;
  recall: number | null;
  f1: number | null;
}

interface TagMap { tag: string; has: Layer; gains: Layer }
interface Layer { total: number; names: string[]; stored: string[]; lats: number[]; lons: number[]; scores?: number[] }

interface Categories { clusters: Cluster[]; whyEmpty: string; pairs: Pair[]; hasTree: boolean }
interface Cluster extends Point { tag: string; family: string; places: (Point & { name: string })[] }
interface Pair { tags: [string, string]; similarity: number; paths?: string[]; distance: number }

interface WeekOfTag { tag: string; country: string; places: number; open: number[] }

interface Cultures { places: number; cultures: string[]; rows: CultureRow[] }
interface CultureRow { tag: string; cells: CultureCell[] }
interface CultureCell { share: number; mark: number }

interface Word { word: string; countries: WordInCountry[]; contrast: number }
interface WordInCountry { country: string; places: number; tags: Count[] }

interface Addition {
  name: string;
  country: string;
  position: string;
  stored: string;
  predicted: string;
  score: number;
}

interface Doubt extends Addition { doubted: string; doubtedScore: number }

type Atlas = import("topojson-specification").Topology<{
  countries: import("topojson-specification").GeometryCollection<{ name: string }>;
}>;

declare const topojson: typeof import("topojson-client");
