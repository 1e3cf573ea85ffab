# Only the structure of a value crosses reticulate, whose own conversions lose NAs and classes.
# Python gives it its meaning.

pack <- function(x) {
  if (isS4(x) && !is.function(x)) {
    x <- if (inherits(x, "DataFrame")) as.data.frame(x, optional = TRUE) else as.matrix(x)
  }
  type <- if (is.function(x)) "function" else typeof(x)
  values <- switch(type,
    `NULL` = NULL,
    raw = x,
    double = if (is.array(x) && !is.object(x)) x else array(as.double(unclass(x))),
    integer = ,
    logical = array(as.integer(unclass(x))),
    character = pack_text(as.character(unclass(x))),
    list = lapply(unname(unclass(x)), pack),
    `function` = callback(x),
    fail("An R object of type ", type, " cannot be used here.")
  )
  meant <- c(
    "names", "class", "levels", "dim", "dimnames", "row.names", "tzone", "units",
    "labels", "na_values", "na_range", "format.sas", "format.spss", "format.stata"
  )
  kept <- attributes(x)[names(attributes(x)) %in% meant]
  list(type = type, values = values, attributes = lapply(kept, pack))
}

pack_text <- function(x) {
  if (!all(validEnc(x))) {
    fail(
      "The text ", encodeString(x[!validEnc(x)][1], quote = "'"), " is in another encoding. ",
      'Read its file with the right one, such as fileEncoding = "latin1".'
    )
  }
  replace(as.list(enc2utf8(x)), is.na(x), list(NULL))
}

callback <- function(f) {
  function(args, seed) {
    if (!is.null(seed)) set.seed(seed)
    pack(do.call(f, unpack(args)))
  }
}

unpack <- function(packed) {
  x <- packed$values
  x <- switch(packed$type,
    list = lapply(x, unpack),
    logical = as.logical(x),
    character = as.character(replace(x, lengths(x) == 0, NA_character_)),
    x
  )
  # As an assignment, this would copy a large matrix.
  if (!is.null(x)) `attributes<-`(x, lapply(packed$attributes, unpack))
}
