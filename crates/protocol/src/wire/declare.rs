//! Macros that declare a message in one line for each field.

/// Declares prost structs. A field is `number => name: Type`, with `= "default"` if its absence
/// does not mean zero.
macro_rules! message {
    ($(
        $(#[$doc:meta])* $name:ident {
            $($tag:tt => $field:ident: $outer:ident $(<$inner:ident>)? $(= $default:tt)?,)*
        }
    )+) => {$(
        prost_struct!([$(#[$doc])* $name] [] $(($tag $field [$($default)?] $outer $($inner)?))*);
    )+};
}

/// Declares messages that mirror a domain struct field by field, and converts both ways.
///
/// A field that ends in `as codec` converts through that [`Codec`](super::Codec). Fields after
/// `+ |value|` are computed for stock peers' sake, and ignored when read.
macro_rules! mirror {
    ($(
        $(#[$doc:meta])* $name:ident for $domain:ident {
            $($tag:tt => $field:ident: $outer:ident $(<$inner:ident>)? $(= $default:tt)? $(as $codec:expr)?,)*
        }
        $(+ |$value:pat_param| {
            $($extra_tag:tt => $extra:ident: $extra_outer:ident $(<$extra_inner:ident>)? = $compute:expr,)*
        })?
    )+) => {$(
        message! {
            $(#[$doc])* $name {
                $($tag => $field: $outer $(<$inner>)? $(= $default)?,)*
                $($($extra_tag => $extra: $extra_outer $(<$extra_inner>)?,)*)?
            }
        }

        impl $crate::wire::Wire<$domain> for $name {
            fn pack(value: $domain) -> Self {
                $(let $value = &value; $(let $extra = $compute;)*)?
                Self {
                    $($field: $crate::wire::Codec::pack(codec!($($codec)?), value.$field),)*
                    $($($extra,)*)?
                }
            }

            fn unpack(self) -> $crate::Result<$domain> {
                Ok($domain { $($field: field!(self.$field $(as $codec)?),)* })
            }
        }
    )+};
}

/// Declares messages whose one field is the whole domain value.
macro_rules! wrapper {
    ($($name:ident($tag:tt => $outer:ident $(<$inner:ident>)?) for $domain:ty;)+) => {$(
        message!($name { $tag => value: $outer $(<$inner>)?, });

        impl $crate::wire::Wire<$domain> for $name {
            fn pack(value: $domain) -> Self {
                Self { value: $crate::wire::pack(value) }
            }

            fn unpack(self) -> $crate::Result<$domain> {
                $crate::wire::Wire::unpack(self.value)
            }
        }
    )+};
}

/// Declares messages whose fields 1 and 2 are a pair, such as a map's entries.
macro_rules! pair {
    ($($name:ident($key:ident, $value:ident) for $domain:ty;)+) => {$(
        message!($name { 1 => key: $key, 2 => value: $value, });

        impl $crate::wire::Wire<$domain> for $name {
            fn pack((key, value): $domain) -> Self {
                Self { key: $crate::wire::pack(key), value: $crate::wire::pack(value) }
            }

            fn unpack(self) -> $crate::Result<$domain> {
                Ok(($crate::wire::Wire::unpack(self.key)?, $crate::wire::Wire::unpack(self.value)?))
            }
        }
    )+};
}

/// Unpacks one field, or returns an error that names it.
macro_rules! field {
    ($message:ident.$field:ident $(as $codec:expr)?) => {
        $crate::wire::Codec::unpack(codec!($($codec)?), $message.$field).map_err(|error| {
            error.kind.because(format!("{}: {error}", stringify!($field)))
        })?
    };
}

macro_rules! codec {
    () => {
        $crate::wire::Plain
    };
    ($codec:expr) => {
        $codec
    };
}

/// Works out each field's prost attribute from its type: first the label, then the encoding.
macro_rules! prost_struct {
    ([$(#[$doc:meta])* $name:ident] [$($done:tt)*]) => {
        $(#[$doc])*
        #[derive(prost::Message)]
        pub(crate) struct $name { $($done)* }
    };
    ($head:tt $done:tt ($tag:tt $field:ident $default:tt Option $type:ident) $($rest:tt)*) => {
        prost_struct!(@kind $type $head $done (optional $tag $field $default Option<$type>) $($rest)*);
    };
    ($head:tt $done:tt ($tag:tt $field:ident $default:tt Vec $type:ident) $($rest:tt)*) => {
        prost_struct!(@kind $type $head $done (repeated $tag $field $default Vec<$type>) $($rest)*);
    };
    ($head:tt $done:tt ($tag:tt $field:ident $default:tt $type:ident) $($rest:tt)*) => {
        prost_struct!(@kind $type $head $done (required $tag $field $default $type) $($rest)*);
    };
    (@kind String $($rest:tt)*) => { prost_struct!(@add [string] $($rest)*); };
    (@kind Bytes $($rest:tt)*) => { prost_struct!(@add [bytes = "bytes"] $($rest)*); };
    (@kind bool $($rest:tt)*) => { prost_struct!(@add [bool] $($rest)*); };
    (@kind i32 $($rest:tt)*) => { prost_struct!(@add [int32] $($rest)*); };
    (@kind ZigZag $($rest:tt)*) => { prost_struct!(@add [sint32] $($rest)*); };
    (@kind u32 $($rest:tt)*) => { prost_struct!(@add [uint32] $($rest)*); };
    (@kind i64 $($rest:tt)*) => { prost_struct!(@add [int64] $($rest)*); };
    (@kind f32 $($rest:tt)*) => { prost_struct!(@add [float] $($rest)*); };
    (@kind f64 $($rest:tt)*) => { prost_struct!(@add [double] $($rest)*); };
    (@kind $message:ident $($rest:tt)*) => { prost_struct!(@add [message] $($rest)*); };
    (
        @add [$($kind:tt)+] $head:tt [$($done:tt)*]
        ($label:ident $tag:tt $field:ident [$($default:tt)?] $type:ty) $($rest:tt)*
    ) => {
        prost_struct!($head [
            $($done)*
            #[prost($($kind)+, $label, tag = $tag $(, default = $default)?)]
            pub(crate) $field: $type,
        ] $($rest)*);
    };
}
