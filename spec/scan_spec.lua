local ms = require "moonstride"
local sequences = require "spec.support.sequences"
local support = require "spec.support"

local list, range, add, fails = sequences.list, sequences.range, sequences.add, support.fails
local lua_assert = _G.assert -- the name `assert` is busted's here
local Affine = ms.struct { { "gain", ms.f64 }, { "bias", ms.f64 } }

local function compose(p, q)
  return Affine(p.gain * q.gain, p.bias * q.gain + q.bias)
end

describe("ms.scan", function()
  it("smooths a real electrocardiogram", function()
    local path = support.data("ecg.npy")
    if not path then return pending("ecg.npy is missing") end
    local ecg, decay = ms.load(path), 0.95
    local smooth = ms.scan(compose, ecg, {
      before = function(x) return Affine(decay, (1 - decay) * x) end,
      after = function(s) return s.bias end,
    })
    local level, samples = 0, ecg:totable()
    local expected = list(#samples, function(i)
      level = decay * level + (1 - decay) * samples[i]
      return level
    end)
    assert.equal(ms.f64, smooth.type)
    support.close(expected, smooth:totable(), 1e-12)
    support.close(956.31937028, smooth[-1], 1e-11)
    local fall = ms.scan(math.max, ecg, { after = "a - b" })
    assert.equal(1427, ms.reduce(math.max, fall))
    assert.equal(107025651, ms.sum(ecg))
  end)

  it("composes affine pairs in both directions", function()
    local x = ms.array({ Affine(1, 1), Affine(1.5, -1), Affine(0.8, 0.5), Affine(2, 2) }, Affine)
    for _, op in ipairs { compose, ms.ops.affine } do
      support.close({ 1, 0.5, 0.9, 3.8 }, ms.scan(op, x):field("bias"):totable())
      local reversed = ms.scan(op, x, { reverse = true })
      support.close({ 3.15, 2.15, 2.1, 2 }, reversed:field("bias"):totable())
    end
  end)

  it("starts every row afresh, whatever its length", function()
    for _, shape in ipairs { { 2, 1025 }, { 5, 2047 }, { 3, 16385 }, { 1000, 1 }, { 700, 33 } } do
      local expected = range(1, shape[2])
      local rows = ms.scan("a + b", ms.full(shape, 1, ms.i32), { axis = 2 })
      local columns = ms.scan("a + b", ms.full({ shape[2], shape[1] }, 1, ms.i32), { axis = 1 })
      for _, result in ipairs { rows, columns:transpose() } do
        for _, row in ipairs(result:totable()) do
          sequences.expect(expected, row)
        end
      end
    end
  end)

  it("gives an empty array for an empty one, along any axis", function()
    for _, shape in ipairs { { 0 }, { 0, 3 }, { 3, 0 }, { 2, 0, 2 } } do
      for axis = 1, #shape do
        local result = ms.scan("a + b", ms.zeros(shape), { axis = axis })
        assert.same(shape, result.shape)
        assert.equal("", result:tobytes())
      end
    end
  end)

  it("scans a rank-0 array as one element", function()
    assert.equal(12, ms.scan("a + b", ms.full({}, 5, ms.i64), { init = 7 }):totable())
  end)

  describe("of a view that starts inside its storage", function()
    local ROWS, COLUMNS = 33, 32
    local options = { axis = 1, type = ms.u8 }

    local function rows_of(count)
      return list(count, function(i)
        return list(COLUMNS, function(j) return (i * 37 + j * 11) % 256 end)
      end)
    end

    -- A storage of 36 rows after the scan of its rows 2 to 34 was written from row `first`.
    local function expected_rows(first)
      local source, rows = rows_of(36), rows_of(36)
      for i = 1, ROWS do
        for j = 1, COLUMNS do
          local above = i > 1 and rows[first + i - 2][j] or 0
          rows[first + i - 1][j] = (above + source[i + 1][j]) % 256
        end
      end
      return rows
    end

    it("fills a fresh array", function()
      options.out = nil
      local result = ms.scan("a + b", ms.array(rows_of(36), ms.u8):slice(1, 2, 34), options)
      local expected = expected_rows(1)
      assert.same(list(ROWS, function(i) return expected[i] end), result:totable())
    end)

    for first = 1, 4 do
      it("fills an out from row " .. first .. ", of its own storage or another", function()
        for _, same_storage in ipairs { false, true } do
          local source = ms.array(rows_of(36), ms.u8)
          local target = same_storage and source or source:clone()
          options.out = target:slice(1, first, first + ROWS - 1)
          assert.equal(options.out, ms.scan("a + b", source:slice(1, 2, 34), options))
          assert.same(expected_rows(first), target:totable())
        end
      end)
    end
  end)

  describe("with an operator over vectors", function()
    local Quad = ms.vector(ms.i32, 4)

    -- Each part of a is a state from 0 to 3, which b maps to the next.
    local function follow(a, b)
      local r = Quad(a)
      for i = 1, #r do
        if r[i] >= 0 then r[i] = b[r[i] + 1] end
      end
      return r
    end

    it("equals a sequential loop, on the first run and 100 after it", function()
      local random = support.random(2)
      local moves = list(10000, function()
        local move = { 0, 1, 2, 3 }
        local i, j = random(4), random(4)
        move[i], move[j] = move[j], move[i]
        return move
      end)
      local expected = sequences.scan(function(a, b)
        return { b[a[1] + 1], b[a[2] + 1], b[a[3] + 1], b[a[4] + 1] }
      end, moves)
      local x, bytes = ms.array(moves, Quad), ms.array(expected, Quad):tobytes()
      for run = 1, support.emulated and 5 or 101 do
        assert(bytes == ms.scan(follow, x):tobytes(), "run " .. run .. " differs")
      end
    end)

    it("refuses a constant loop past the vector's end, with its line", function()
      local function overrun(a, b)
        local r = Quad(a)
        for i = 1, 5 do r[i] = b[1] end
        return r
      end
      local line = debug.getinfo(overrun, "S").linedefined + 2
      fails(function() ms.scan(overrun, ms.zeros(8, Quad)) end,
        "ms.scan", "scan_spec.lua:" .. line .. ":", "for i = 1, 5 do", "^")
    end)
  end)

  describe("promises", function()
    local Run = ms.struct { { "first", ms.i32 }, { "last", ms.i32 }, { "line", ms.i32 } }
    local LONG = support.emulated and 40001 or 400001

    local function join(p, q)
      lua_assert(p.first >= 1 and q.first >= 1, "not a real element")
      lua_assert(p.line == q.line, "from different sequences")
      lua_assert(p.last + 1 == q.first, "not adjacent, or out of order")
      return Run(p.first, q.last, p.line)
    end

    local function single(_, position, line)
      return Run(position, position, line)
    end

    for _, shape in ipairs { { LONG, 1 }, { 1, 1 }, { 33, 700 }, { 5001, 3 }, { 1100, 33 } } do
      local name = table.concat(shape, " by ")
      it("to apply op only to adjacent runs, earlier first, in " .. name, function()
        for _, x in ipairs { ms.zeros(shape, ms.u8), ms.zeros(shape, ms.u8, { order = "F" }) } do
          local inputs = { x, ms.index(1), ms.index(2) }
          local runs = ms.scan(join, inputs, { axis = 1, before = single })
          sequences.expect(range(1, shape[1]), runs:select(2, -1):field("last"):totable())
          assert.equal(x.size, ms.sum(runs:field("first")))
          local totals = ms.reduce(join, inputs, { axis = 1, before = single })
          assert.same({ first = 1, last = shape[1], line = shape[2] }, totals:totable()[shape[2]])
        end
      end)
    end

    it("not to apply op across segments, or to what follows the end", function()
      local keys = ms.map("(a - 1) // 1000", ms.range(1, LONG))
      local runs = ms.scan(join, { keys, ms.index(1), keys }, { before = single, keys = keys })
      sequences.expect(range(1, LONG), runs:field("last"):totable())
      local totals = ms.reduce(join, { keys, ms.index(1), keys }, { before = single, keys = keys })
      assert.same({ LONG, LONG }, { totals[-1].first, totals[-1].last })
    end)

    it("never to combine an identity, so a negative zero survives", function()
      local x = ms.frombytes(("\0\0\0\128"):rep(30000), ms.f32)
      assert(x:tobytes() == ms.cumsum(x):tobytes())
      assert.equal(-math.huge, 1 / ms.sum(x))
    end)

    it("the same bits on every run", function()
      local x = ms.random(LONG * 3, ms.f32, { seed = 5 }) - 0.5
      for _, view in ipairs { x, x:reshape { LONG, 3 }, x:reshape { 3, LONG }:transpose() } do
        local scanned = ms.cumsum(view, { axis = 1 }):tobytes()
        local reduced = ms.sum(view)
        for _ = 1, support.emulated and 2 or 10 do
          assert(scanned == ms.cumsum(view, { axis = 1 }):tobytes())
          assert.equal(reduced, ms.sum(view))
        end
      end
    end)
  end)

  describe("of wide elements", function()
    -- Also a sum, but one that a GPU cannot take part by part.
    local whole = ms.fn("function(p, q) assert(p[1] >= 0, 'below 0') return add(p, q) end", ms.ops)

    for _, size in ipairs { 1, 2, 3, 7, 12, 24, 65, 128, 250, 513, 1024 } do
      it("is right at " .. size .. " bytes", function()
        local T, count = ms.vector(ms.u8, size), math.ceil(150000 / size) + 40
        local bytes = ms.random({ count, size }, ms.u8, { seed = size })
        local x, source, totals = bytes:view(T):reshape { count }, bytes:tobytes(), {}
        local expected = table.concat(list(#source, function(i)
          local part = (i - 1) % size + 1
          totals[part] = ((totals[part] or 0) + source:byte(i)) % 256
          return string.char(totals[part])
        end))
        assert(expected == ms.cumsum(x):tobytes())
        assert.equal(T(totals), ms.sum(x))
        assert(expected == ms.scan(whole, x, { check = false }):tobytes())
        assert.equal(T(totals), ms.reduce(whole, x, { check = false }))
      end)
    end

    it("is right down the columns at 1,024 bytes, with a user's operator", function()
      local T = ms.vector(ms.f64, 128)
      local function plus(a, b)
        local r = T(a)
        for i = 1, #r do r[i] = r[i] + b[i] end
        return r
      end
      local x = ms.full({ 600, 3 }, range(1, 128), T)
      for _, op in ipairs { plus, whole } do
        for row, sums in ipairs(ms.scan(op, x, { axis = 1 }):select(2, 3):totable()) do
          sequences.expect(list(128, function(part) return part * row end), sums)
        end
      end
    end)
  end)

  describe("reports", function()
    local x = ms.array({ 3, 2, 0, 1 }, ms.i64)

    it("a fault in op, before or after, with its line, and goes on working", function()
      local function positive(a, b)
        lua_assert(b ~= 0, "a zero came")
        return a + b * 0
      end
      local place = "scan_spec.lua:" .. debug.getinfo(positive, "S").linedefined + 1 .. ":"
      assert.same({ 3, 3 }, ms.scan(positive, x:slice(1, 1, 2)):totable())
      fails(function() ms.scan(positive, x):totable() end, place, "a zero came")
      fails(function() ms.scan("a + b", x, { before = "6 // a" }):totable() end, "zero")
      local lookup = ms.array { 10, 20, 30, 40, 50 }
      fails(function()
        ms.scan("a + b", x, { after = function(sum) return lookup[sum] end })
        ms.sync()
      end, "scan_spec.lua:", "range")
      assert.same(sequences.scan(add, x:totable()), ms.scan("a + b", x):totable())
    end)

    it("a mistake at the caller's line", function()
      local line = debug.getinfo(1, "l").currentline + 1
      local message = fails(function() ms.scan(42, x) end)
      assert.matches("scan_spec.lua:" .. line .. ": ms.scan: expected a function", message, 1, true)
    end)
  end)
end)

describe("a scan of booleans", function()
  it("takes any nonzero byte for true, and writes only 0 and 1", function()
    local flags = ms.frombytes("\2\0\4\255\0\128", ms.bool)
    assert.equal("\1\1\0\1\1\0", ms.scan("a ~= b", flags):tobytes())
    assert.equal("\1\1\1\1\1\1", ms.scan("a or b", flags):tobytes())
    assert.same({ 1, 1, 2, 3, 3, 4 }, ms.cumsum(flags):totable())
  end)
end)
