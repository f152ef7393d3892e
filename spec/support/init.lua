-- What the specs share. MOONSTRIDE_BUILD names the build folder, if it is not ./build.
local lfs = require "lfs"

local support = {}

local function absolute(path)
  return path:sub(1, 1) == "/" and path or lfs.currentdir() .. "/" .. path
end

support.lua54 = _VERSION == "Lua 5.4"
support.root = lfs.currentdir()
support.build = absolute(os.getenv("MOONSTRIDE_BUILD") or "build")
support.program = support.build .. "/moonstride"
-- Whether the device "cuda" is spec/emulator, which is too slow for large arrays.
support.emulated = os.getenv("MS_EMULATOR_ARCHITECTURE") ~= nil
-- Whether this is a run of scripts/test-long.
support.long = os.getenv("MOONSTRIDE_LONG") ~= nil

function support.read_file(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

function support.write_file(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
  return path
end

-- What a folder holds, in order.
function support.names_in(folder)
  local names = {}
  for name in lfs.dir(folder) do
    if name ~= "." and name ~= ".." then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

-- The path of a data set that is kept outside the repository, or nil where it is missing.
function support.data(name)
  local path = absolute(os.getenv("MOONSTRIDE_DATA") or "../shared/data") .. "/" .. name
  return lfs.attributes(path) and path or nil
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

local function command_line(argv, options)
  local words = { "env" }
  if options.directory then words[#words + 1] = "-C " .. quote(options.directory) end
  for name, value in pairs(options.env or {}) do
    -- Lua 5.4 prefers these, so they would hide the paths that a spec gives.
    if name:match "^LUA_C?PATH$" then table.insert(words, 2, "-u " .. name .. "_5_4") end
    if value then
      words[#words + 1] = quote(name .. "=" .. value)
    else
      table.insert(words, 2, "-u " .. quote(name))
    end
  end
  for _, word in ipairs(argv) do words[#words + 1] = quote(word) end
  return table.concat(words, " ")
end

-- Runs a command to its end. Options: `env` (false unsets a name), `stdin` (text), `directory`.
-- The status of a command that a signal ended is 128 plus the signal's number.
function support.run(argv, options)
  options = options or {}
  local input, output, errors = os.tmpname(), os.tmpname(), os.tmpname()
  support.write_file(input, options.stdin or "")
  local shell = assert(io.popen(("%s <%s >%s 2>%s; echo $?"):format(
    command_line(argv, options), quote(input), quote(output), quote(errors))))
  local result = { status = tonumber(shell:read("*a")) }
  shell:close()
  result.stdout, result.stderr = support.read_file(output), support.read_file(errors)
  for _, path in ipairs { input, output, errors } do os.remove(path) end
  return result
end

local tempdirs = {}

-- A new private folder, removed when busted ends.
function support.tempdir()
  local made = support.run { "mktemp", "-d", "-t", "moonstride-spec.XXXXXX" }
  assert(made.status == 0, made.stderr)
  tempdirs[#tempdirs + 1] = made.stdout:sub(1, -2)
  return tempdirs[#tempdirs]
end

function support.remove_tempdirs()
  for _, path in ipairs(tempdirs) do support.run { "rm", "-rf", "--", path } end
  tempdirs = {}
end

-- Asserts that `action` raises an error that contains each plain text. Returns the message.
function support.fails(action, ...)
  local succeeded, message = pcall(action)
  if succeeded then error("expected an error, but the call succeeded", 2) end
  message = tostring(message)
  for _, text in ipairs { ... } do
    if not message:find(text, 1, true) then
      error(("expected an error containing %q, got:\n%s"):format(text, message), 2)
    end
  end
  return message
end

local function numbers_close(expected, actual, tolerance)
  if expected ~= expected then return actual ~= actual end
  if math.abs(expected) == math.huge then return actual == expected end
  local difference = math.abs((expected + 0.0) - actual) -- integers would wrap
  return difference <= tolerance * math.max(1, math.abs(expected + 0.0))
end

local function first_difference(expected, actual, tolerance, place)
  if type(expected) == "table" and type(actual) == "table" then
    for key, value in pairs(expected) do
      local found = first_difference(value, actual[key], tolerance, { place, key })
      if found then return found end
    end
    for key, value in pairs(actual) do
      if expected[key] == nil then return { place = { place, key }, actual = value } end
    end
    return nil
  end
  if expected == actual then return nil end
  local numbers = type(expected) == "number" and type(actual) == "number"
  if numbers and tolerance > 0 and numbers_close(expected, actual, tolerance) then return nil end
  if expected ~= expected and actual ~= actual then return nil end
  return { place = place, expected = expected, actual = actual }
end

local function describe_place(place)
  return place and ("%s[%s]"):format(describe_place(place[1]), tostring(place[2])) or "value"
end

-- Asserts that numbers, or nested tables of them, agree. The tolerance is relative above 1 and
-- absolute below. NaN matches NaN.
function support.close(expected, actual, tolerance)
  tolerance = tolerance or 1e-9
  local found = first_difference(expected, actual, tolerance, nil)
  if found then
    error(("%s: expected %s, got %s (tolerance %g)"):format(
      describe_place(found.place), tostring(found.expected), tostring(found.actual), tolerance), 2)
  end
end

-- A function that is called as math.random is, and gives the same numbers on both Luas. It is the
-- minimal standard generator, whose products are exact in a double.
function support.random(seed)
  local modulus = 2147483647
  local state = seed % (modulus - 1) + 1
  local function step()
    state = state * 48271 % modulus
    return state
  end
  for _ = 1, 8 do step() end -- so that neighbouring seeds part ways
  return function(low, high)
    local fraction = (step() % 2 ^ 26 * 2 ^ 26 + step() % 2 ^ 26) / 2 ^ 52
    if not low then return fraction end
    if not high then low, high = 1, low end
    return low + math.floor(fraction * (high - low + 1))
  end
end

-- Fields that cost something to find, and so are found at first use.
local finders = {}

function finders.devices()
  local ms = require "moonstride"
  local has_gpu = pcall(ms.zeros, 1, ms.u8, { device = "cuda" })
  return has_gpu and { "cpu", "cuda" } or { "cpu" }
end

-- The python3 on PATH may not be the one that the system's NumPy belongs to.
function finders.python()
  for _, command in ipairs { "/usr/bin/python3", "python3" } do
    if support.run({ command, "-c", "import numpy" }).status == 0 then return command end
  end
end

-- The emulator's cubins hold the CPU's code, and a build without CUDA makes none.
function finders.can_disassemble()
  local ms = require "moonstride"
  return not support.emulated and support.run({ "nvdisasm", "--version" }).status == 0
    and ms.explain(ms.map, "a", ms.zeros(1), { architecture = 90 }).cubin ~= nil
end

function support.disassemble(cubin)
  local path = support.write_file(support.tempdir() .. "/kernel.cubin", cubin)
  return support.run({ "nvdisasm", "-c", path }).stdout
end

-- Whether commands can be given mounts of their own: see support.with_mounts.
function finders.can_mount()
  return support.run(support.with_mounts({ 'mount -t tmpfs none "$1"', "/tmp" }, { "true" })).status
    == 0
end

-- A command that runs `argv` after a shell command, `setup[1]`, whose mounts nothing else sees.
-- `setup[2]` is that command's $1.
function support.with_mounts(setup, argv)
  local command = { "unshare", "--map-root-user", "--mount", "sh", "-c",
    setup[1] .. ' && shift && exec "$@"', "sh", setup[2] }
  for _, word in ipairs(argv) do command[#command + 1] = word end
  return command
end

return setmetatable(support, {
  __index = function(_, name)
    local value = finders[name] and finders[name]()
    support[name] = value
    return value
  end,
})
