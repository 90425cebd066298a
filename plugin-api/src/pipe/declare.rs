//! The macro that expands the table in `method.rs`.

/// The first of its arguments. It gives a default for what a row leaves out.
macro_rules! first {
    ([$($first:tt)*] $($rest:tt)*) => { $($first)* };
}

macro_rules! declare_methods {
    (
        adapters {$(
            $kind:ident: $trait:ident $(-> $info:ty)? {$(
                $name:literal $type:ident = $method:ident($($arg:ident: $input:ty)?) $(-> $output:ty)?;
            )*}
        )*}
        callbacks {$(
            $(#[$cb_doc:meta])*
            $cb_name:literal $cb_method:ident($($cb_arg:ident: $cb_input:ty)?) -> $cb_output:ty
                = $cb_default:expr;
        )*}
        background {$(
            $(#[$bg_doc:meta])*
            $bg_name:literal $bg_method:ident($($bg_arg:ident: $bg_input:ty)?) -> $bg_output:ty
                = $bg_default:expr;
        )*}
    ) => {
        $($(
            #[doc = concat!("`", $name, "`.")]
            pub struct $type;

            impl Method for $type {
                const NAME: &'static str = $name;
                type Input = first!($([$input])? [Nothing]);
                type Output = first!($([$output])? [()]);

                fn call<'a>(
                    adapter: &'a Adapter,
                    cx: &'a Context,
                    first!($([$arg])? [_]): Self::Input,
                ) -> BoxFuture<'a, Result<Self::Output>> {
                    match &adapter.$kind {
                        Some(adapter) => adapter.$method(cx $(, $arg)?),
                        None => Box::pin(async {
                            Err(Error::unsupported("the instance is not of that kind"))
                        }),
                    }
                }
            }
        )*)*

        /// What an adapter can ask of the host during a call, through its [`Context`].
        /// Implement it to test an adapter without a host.
        #[async_trait]
        #[allow(unused_variables)]
        pub trait Host: Any + Send + Sync {$(
            #[doc = concat!("See [`Context::", stringify!($cb_method), "`].")]
            async fn $cb_method(&self, cx: &Context $(, $cb_arg: $cb_input)?) -> Result<$cb_output> {
                $cb_default
            }
        )*}

        impl Context {$(
            $(#[$cb_doc])*
            pub async fn $cb_method(&self $(, $cb_arg: $cb_input)?) -> Result<$cb_output> {
                self.host()?.$cb_method(self $(, $cb_arg)?).await
            }
        )*}

        /// What is behind a [`HostHandle`]'s embedding. Implement it to test an adapter without a host.
        #[async_trait]
        #[allow(unused_variables)]
        pub trait Embedding: Send + Sync + 'static {$(
            #[doc = concat!("See [`HostHandle::", stringify!($bg_method), "`].")]
            async fn $bg_method(&self $(, $bg_arg: $bg_input)?) -> Result<$bg_output> {
                $bg_default
            }
        )*}

        impl HostHandle {$(
            $(#[$bg_doc])*
            pub async fn $bg_method(&self $(, $bg_arg: $bg_input)?) -> Result<$bg_output> {
                match &self.embedding {
                    Some(embedding) => embedding.$bg_method($($bg_arg)?).await,
                    None => $bg_default,
                }
            }
        )*}

        // The host's end sends calls, and serves callbacks.

        $(
            #[async_trait]
            impl $trait for Proxy {
                $(fn info(&self) -> $info {
                    self.offer.$kind.clone().unwrap_or_default()
                })?

                $(async fn $method(
                    &self,
                    cx: &Context
                    $(, $arg: $input)?
                ) -> Result<first!($([$output])? [()])> {
                    let sent = self.send($name, cx, first!($([$arg])? [Nothing {}])).await;
                    first!($([identity::<Result<$output>>])? [unless_unsupported])(sent)
                })*
            }
        )*

        $(
            #[async_trait]
            impl $trait for Deferred {
                $(fn info(&self) -> $info {
                    self.offer.$kind.clone().unwrap_or_default()
                })?

                $(async fn $method(
                    &self,
                    cx: &Context
                    $(, $arg: $input)?
                ) -> Result<first!($([$output])? [()])> {
                    $type::call(self.opened().await?, cx, first!($([$arg])? [Nothing {}])).await
                })*
            }
        )*

        pub(super) fn serve_on_host(
            listener: &Listener,
            method: &str,
            params: &RawValue,
            call: Incoming,
        ) -> Result<PendingResult> {
            match method {
                $($cb_name => serve_callback(
                    params,
                    call,
                    |cx, first!($([$cb_arg])? [_]): first!($([$cb_input])? [Option<Nothing>])| {
                        async move { cx.$cb_method($($cb_arg)?).await }
                    },
                ),)*
                $($bg_name => listener.serve_background(
                    params,
                    |host, first!($([$bg_arg])? [_]): first!($([$bg_input])? [Option<Nothing>])| {
                        async move { host.$bg_method($($bg_arg)?).await }
                    },
                ),)*
                _ => Err(unknown_method(method)),
            }
        }

        // The plugin's end serves calls, and sends callbacks.

        pub(super) fn serve_on_plugin(
            server: &Server,
            method: &str,
            params: &RawValue,
            call: Incoming,
        ) -> Result<PendingResult> {
            match method {
                $($($name => server.serve_call::<$type>(params, call),)*)*
                _ => Err(unknown_method(method)),
            }
        }

        #[async_trait]
        impl Host for RemoteHost {$(
            async fn $cb_method(&self, cx: &Context $(, $cb_arg: $cb_input)?) -> Result<$cb_output> {
                self.send($cb_name, cx, first!($([$cb_arg])? [Nothing {}])).await
            }
        )*}

        #[async_trait]
        impl Embedding for RemoteEmbedding {$(
            async fn $bg_method(&self $(, $bg_arg: $bg_input)?) -> Result<$bg_output> {
                self.send($bg_name, first!($([$bg_arg])? [Nothing {}])).await
            }
        )*}

        pub(crate) const ADAPTER_METHODS: &[&str] = &[$($($name,)*)*];

        /// Calls a method by its name, with an input of defaults. None if there is no such method.
        pub(crate) async fn call_by_name(
            method: &str,
            adapter: &Adapter,
            cx: &Context,
        ) -> Option<Result<()>> {
            Some(match method {
                $($($name => $type::call(adapter, cx, Default::default()).await.map(drop),)*)*
                _ => return None,
            })
        }

        /// Every method in the table, by name.
        pub fn signatures(generator: &mut SchemaGenerator) -> Vec<(&'static str, Signature)> {
            vec![
                $($(($name, Signature::of::<
                    Invoke<Object>,
                    <$type as Method>::Input,
                    first!($([$output])? [Value]),
                >("host", generator)),)*)*
                $(($cb_name, Signature::of::<
                    Callback<Object>,
                    first!($([$cb_input])? [Nothing]),
                    $cb_output,
                >("plugin", generator)),)*
                $(($bg_name, Signature::of::<
                    Background<Object>,
                    first!($([$bg_input])? [Nothing]),
                    $bg_output,
                >("plugin", generator)),)*
            ]
        }
    };
}
