-- Varies by: device
-- Tuned as: small_tiles=0,hold_bytes=1,pipeline_bytes=0
-- Elements of many narrow parts that an operator only chooses between, which a GPU keeps in words.
-- The CPU keeps them as they are stored.
local ms = require "moonstride"
local paths = require "spec.plans.paths"
local trials = require "spec.property.trials"

local u8, vector = ms.u8, ms.vector
local IN_WORDS = "kept in words"
local SEVEN = vector(u8, 7)
local Record = ms.struct { { "key", ms.i32 }, { "name", vector(u8, 9) }, { "weight", ms.i16 } }

local on_gpu = ms.device() ~= "cpu" and it or pending

-- The latest element that has a low byte of under `rare`, in its first part or else in its last.
local function chooser(T, rare)
  local test = T.fields and "b.key % 256 < rare or b.name[9] < rare"
    or "b[1] % 256 < rare or b[#b] % 256 < rare"
  return ms.fn(("(%s) and b or a"):format(test), { rare = rare })
end

local function value_of(maker, T) return maker:view(T, { 1 })[1] end

-- `options(maker)` gives more than the axis, which is the second.
local function call(verb, T, shape, options, rare)
  return function(maker)
    local given = options and options(maker) or {}
    local x = given.x or maker:view(T, shape)
    given.x, given.axis = nil, 2
    return verb, chooser(T, rare or 3), x, given
  end
end

local OPTIONS = {
  function(given) given.reverse = true end,
  function(given, maker, T) given.init, given.carry = value_of(maker, T), value_of(maker, T) end,
  function(given, maker, T, shape) given.init = maker:view(T, { shape[1], shape[3] }) end,
  function(given, maker, T, shape)
    given.x = maker:view(T, { shape[1], shape[2], shape[3] + 1 }):slice(3, 2, -1)
  end,
  function(given, maker, T, shape) given.x = maker:view(T, shape, { skip = 1 }):flip(2) end,
}
local SCAN_OPTIONS = {
  function(given, maker, T) given.init, given.exclusive = value_of(maker, T), true end,
  function(given) given.final = true end,
  function(given, maker, _, shape) given.heads = maker:flags(shape[2], 50) end,
  function(given, maker, T, shape) given.out = maker:out(T, shape, { skip = 3 }) end,
  function(given, maker, T, shape)
    given.x = maker:out(T, shape)
    given.out = given.x
  end,
}

local function random_type(trial)
  if trial:chance(8) then return Record end
  if trial:chance(5) then return vector(ms.i16, trial.random(4, 32)) end
  return vector(u8, trial.random(2, trial:pick { 2, 8, 16, 64, 256 }))
end

local function random_shape(trial, T)
  local elements = math.floor(paths.BYTES / 8 / T.size)
  local columns = math.min(trial.random(trial:pick { 1, 1, 4, 40, 300, 3000 }), elements / 4)
  local most = math.floor(elements / columns)
  local longest = math.min(trial:pick { 70, 2000 }, most)
  local length = trial:chance(3) and most or trial.random(2, longest)
  return { math.floor(most / length), length, math.floor(columns) }
end

describe("a call in words", function()
  local case = paths.declarer_of(IN_WORDS, it, pending)
  local function scan(name, patterns, size, shape)
    local rows = paths.rows(vector(u8, size), shape[1] * shape[3])
    shape = { shape[1], shape[2] or rows, shape[3] }
    case(name, patterns, call(ms.scan, vector(u8, size), shape))
  end
  local TILES, PANELS = "one pass through shared memory", "threads across the columns"

  scan("takes a long row", { TILES }, 7, { 1, nil, 1 })
  scan("takes a few columns", { TILES }, 13, { 1, nil, 3 })
  scan("takes short rows of a few bytes in tiles", { TILES }, 3, { 3001, 64, 1 })
  scan("takes rows of many bytes in panels", { PANELS }, 55, { 301, 17, 1 })
  scan("takes them in tiles if they start in the same banks", { TILES }, 55, { 301, 64, 1 })
  scan("takes a long row of very many bytes in panels", { PANELS }, 101, { 1, nil, 1 })
  scan("takes the largest elements", { TILES }, 255, { 1, 3001, 2 })
  for _, size in ipairs { 3, 5, 7, 13 } do
    scan(("writes %d bytes alone"):format(size), { PANELS }, size, { 1, 2001, 19 })
    scan(("writes %d bytes in strips"):format(size), { "has a gap" }, size, { 1, 301, 3001 })
  end
  for columns = 133, 135 do
    scan(("ends a pack short, in %d columns"):format(columns), { "packs have 4" }, 5,
      { 1, 601, columns })
  end
  scan("takes five bytes alone down a long sequence", { "packs have 1" }, 5, { 1, 901, 133 })
  case("writes halves", { PANELS }, call(ms.scan, vector(ms.i16, 7), { 1, 901, 37 }))
  case("reduces short rows", { "whole sequences" }, call(ms.reduce, vector(u8, 19), { 999, 17, 1 }))
  case("reduces down columns", { PANELS }, call(ms.reduce, SEVEN, { 1, 2001, 133 }))
end)

describe("two bytes in a half word", function()
  local case = paths.declarer_of(IN_WORDS, it, pending)
  local Two = vector(u8, 2)

  for _, shape in ipairs {
    { 1, 300007, 1 }, { 1, 70001, 3 }, { 3001, 17, 1 }, { 1, 2001, 133 }, { 1, 301, 3001 },
    { 3, 5, 30001 }, { 1, 16, 20016 },
  } do
    for _, verb in ipairs { "scan", "reduce" } do
      for skip = 0, 1 do
        local name = ("%s (%s), %d bytes in"):format(verb, table.concat(shape, ", "), skip)
        case(name, {}, call(ms[verb], Two, shape, function(maker)
          local bytes = maker:view(u8, { shape[1], shape[2], shape[3], 2 }, { skip = skip })
          return { x = bytes:view(Two):reshape(shape), init = value_of(maker, Two) }
        end))
      end
    end
  end
end)

describe("elements in words that are whole words", function()
  paths.declarer(it, pending)("are held in registers", {
    plan = { IN_WORDS },
    holding = { "waits in registers" },
    call = call(ms.scan, vector(u8, 12), { 1, paths.rows(vector(u8, 12)), 1 }),
  })
end)

describe("functions of elements in words", function()
  local case = paths.declarer_of(IN_WORDS, it, pending)
  local function scan(name, T, op, options)
    case(name, {}, function(maker)
      local given = options and options(maker) or {}
      local x = given.x or maker:view(T, { 20001 })
      given.x = nil
      return ms.scan, op, x, given
    end)
  end
  local function precedes(a, b)
    for i = 1, #a do
      if a[i] ~= b[i] then return a[i] < b[i] end
    end
    return false
  end

  scan("compare every part", SEVEN, function(a, b)
    if precedes(b, a) then return b end
    return a
  end)

  scan("read signed parts, and wide ones", Record, function(a, b)
    local best = a
    if b.weight < a.weight or b.weight == a.weight and b.key < a.key then best = b end
    return best
  end)

  scan("read a part that is a vector", Record, function(a, b)
    return precedes(a.name, b.name) and b or a
  end)

  local Long = ms.struct { { "id", ms.i16 }, { "name", vector(u8, 100) } }
  scan("read parts of a long vector", Long, "(b.name[1] < 2 or b.name[100] < 2) and b or a")

  scan("with long vectors start from arrays, and give finals", Long, "b.name[1] < 2 and b or a",
    function(maker)
      local x, init = maker:view(Long, { 3001, 3 }), maker:view(Long, { 3001 })
      return { x = x, axis = 2, init = init, final = true }
    end)

  scan("with long vectors meet captured ones", Long, "b.id < 0 and b or a", function(maker)
    local usual = value_of(maker, Long)
    return { before = function(x) return x.name[1] < 99 and usual or x end }
  end)

  scan("read parts at run time", SEVEN, function(a, b)
    return b[b[1] % 7 + 1] < 2 and b or a
  end)

  local function ordered(one, other)
    if one[7] <= other[7] then return one, other end
    return other, one
  end
  scan("pass through several results", SEVEN, function(a, b)
    local least = ordered(a, b)
    return least
  end)

  local blank = SEVEN(1, 2, 3, 4, 5, 6, 7)
  scan("meet captured values, zeros and equality", SEVEN, function(a, b)
    return (b == blank or b == SEVEN()) and a or b
  end, function()
    return { before = function(x) return x[1] < 2 and x or x[1] < 99 and blank or SEVEN() end }
  end)

  case("meet the elements of a captured array", {}, function(maker)
    local palette = maker:view(SEVEN, { 256 })
    local function before(x) return palette[x + 1][2] < 9 and palette[x + 1] or SEVEN() end
    return ms.scan, "b[2] ~= 0 and b or a", maker:view(u8, { 20001 }), { before = before }
  end)

  scan("are made before, and taken apart after", Record, "b.key > a.key and b or a", function(maker)
    return {
      x = { maker:view(ms.i32, { 20001 }), maker:view(vector(u8, 9), { 20001 }) },
      before = function(key, name) return Record(key, name, -1) end,
      after = "a.name",
    }
  end)

  local Tagged = ms.struct { { "tag", u8 }, { "value", SEVEN } }
  scan("come out of and go into other structs", Tagged, chooser(SEVEN, 3), function()
    return { before = "a.value", after = function(value, x) return Tagged(x.tag, value) end }
  end)

  scan("serve as keys", SEVEN, chooser(SEVEN, 3), function(maker)
    local function spread(count) return SEVEN(0, 0, 0, 0, 0, 0, u8(count)) end
    return { keys = ms.map(spread, ms.cumsum(maker:flags(20001, 300))) }
  end)

  it("take a part of a part without copying what lies between", function()
    local x = ms.zeros(1000, Record, { device = "cpu" })
    local source = ms.explain(ms.scan, "b.name[3] > 0 and b or a", x).source
    assert.matches("MS_PART(ms_u8, b_, 4 + 2 * 1, .name_.at[2])", source, 1, true)
  end)

  on_gpu("are checked for associativity", function()
    local x = ms.random(1000, SEVEN)
    local op = "(a[1] + b[1]) % 3 == 0 and a or b"
    assert.error_matches(function() ms.scan(op, x) end, "not associative")
  end)

  on_gpu("go through a device in chunks", function()
    local x = ms.random({ 200001, 3 }, SEVEN, { device = "cpu" })
    local options = { axis = 1, carry = blank }
    local expected = ms.scan(chooser(SEVEN, 1), x, options):tobytes()
    local chunks = 0
    options.device, options.memory = ms.device(), 2 ^ 21
    function options.progress() chunks = chunks + 1 end
    assert(ms.scan(chooser(SEVEN, 1), x, options):tobytes() == expected)
    assert.is_true(chunks > 2)
  end)
end)

describe("elements stay as they are stored", function()
  local function plan(verb, op, T, options)
    return ms.explain(verb, op, ms.zeros(1000, T, { device = "cpu" }), options).plan
  end

  it("if words would spare under two registers", function()
    assert.not_matches(IN_WORDS, plan(ms.scan, chooser(SEVEN, 1), vector(ms.i16, 3)))
    assert.not_matches(IN_WORDS, plan(ms.scan, chooser(SEVEN, 1), vector(ms.u32, 9)))
    assert.matches(IN_WORDS, plan(ms.scan, chooser(SEVEN, 1), vector(ms.i16, 4)))
  end)

  it("if the operator makes one from parts", function()
    local function op(a, b) return Record(math.max(a.key, b.key), b.name, b.weight) end
    assert.not_matches(IN_WORDS, plan(ms.scan, op, Record))
  end)

  it("if any function assigns to a part of one", function()
    local function cleared(value)
      local copy = Record(value)
      copy.name[2] = 0
      return copy
    end
    assert.not_matches(IN_WORDS, plan(ms.scan, chooser(Record, 1), Record, { after = cleared }))
  end)

  it("if a long vector is copied out of one, or compared", function()
    local T = ms.struct { { "id", ms.i32 }, { "name", vector(u8, 100) } }
    assert.matches(IN_WORDS, plan(ms.scan, "b.name[#b.name] > a.name[9] and b or a", T))
    assert.not_matches(IN_WORDS, plan(ms.scan, "a.name == b.name and a or b", T))
    assert.not_matches(IN_WORDS, plan(ms.scan, "b == a and a or b", T))
  end)

  it("in a reduction by segment", function()
    local keys = ms.zeros(1000, u8, { device = "cpu" })
    assert.not_matches(IN_WORDS, plan(ms.reduce, chooser(SEVEN, 1), SEVEN, { keys = keys }))
  end)
end)

describe("random calls in words", function()
  trials.run(on_gpu, "give what the CPU gives", 10, function(trial)
    local T, scans = random_type(trial), not trial:chance(4)
    local shape, rare = random_shape(trial, T), trial:pick { 1, 64 }
    local chosen = { trial.random(2 * #OPTIONS), scans and trial.random(2 * #SCAN_OPTIONS) or 0 }
    trial:note(tostring(T), shape)
    trial:note("options", chosen)
    local function options(maker)
      local given = {}
      for position, list in ipairs { OPTIONS, SCAN_OPTIONS } do
        if list[chosen[position]] then list[chosen[position]](given, maker, T, shape) end
      end
      return given
    end
    local verb = scans and ms.scan or ms.reduce
    paths.check { plan = { IN_WORDS }, call = call(verb, T, shape, options, rare) }
  end)
end)
