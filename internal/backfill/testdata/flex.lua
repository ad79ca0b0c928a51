-- An osm2pgsql style with a table for each way of keeping ids. Every table gets every element that it can hold.
local function define(name, ids, tags_type)
    return osm2pgsql.define_table({ name = name, ids = ids, columns = {
        { column = 'tags', type = tags_type },
        { column = 'geom', type = 'geometry', not_null = true },
    } })
end

local typed = define('typed', { type = 'any', id_column = 'osm_id', type_column = 'osm_type' }, 'jsonb')
local untyped = define('untyped', { type = 'any', id_column = 'osm_id' }, 'hstore')
local nodes = define('nodes', { type = 'node', id_column = 'node_id' }, 'jsonb')
local areas = define('areas', { type = 'area', id_column = 'area_id' }, 'jsonb')

local function insert(own, object, geom)
    for _, into in ipairs({ typed, untyped, own }) do
        into:insert({ tags = object.tags, geom = geom })
    end
end

function osm2pgsql.process_node(object) insert(nodes, object, object:as_point()) end
function osm2pgsql.process_way(object) insert(areas, object, object:as_polygon()) end
function osm2pgsql.process_relation(object) insert(areas, object, object:as_multipolygon()) end
