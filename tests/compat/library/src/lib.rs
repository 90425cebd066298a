//! A source that shares no code with the host: it has its own copy of the first ABI, and writes
//! protocol 1 by hand. If a host fails to load it, mend the host.

pub mod abi;

use abi_stable::export_root_module;
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{ROk, RResult, RStr, RString};
use serde_json::{Value, json};

use crate::abi::{BoxPort, Module, ModuleRef, Port};

#[export_root_module]
fn module() -> ModuleRef {
    Module { open }.leak_into_prefix()
}

extern "C" fn open(host: BoxPort) -> RResult<BoxPort, RString> {
    ROk(BoxPort::from_value(Plugin { host }, TD_Opaque))
}

struct Plugin {
    host: BoxPort,
}

impl Port for Plugin {
    fn send(&self, frame: RStr<'_>) -> bool {
        let frame: Value = serde_json::from_str(frame.as_str()).unwrap_or_default();
        let (Some(id), Some(method)) = (frame.get("id"), frame["method"].as_str()) else {
            return true;
        };
        let reply = match answer(method, &frame["params"]) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => {
                let error = json!({"code": -32601, "message": "not in protocol 1"});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        self.host.send(reply.to_string().as_str().into())
    }
}

fn answer(method: &str, params: &Value) -> Option<Value> {
    Some(match method {
        "initialize" if params["protocols"].as_array()?.contains(&json!(1)) => json!({
            "protocol": 1,
            "name": "frozen",
            "version": "1.0.0",
            "adapters": [{"name": "frozen"}],
        }),
        "adapter/open" => json!({"source": {}}),
        "source/search" => {
            let text = format!(
                "The frozen library heard: {}",
                params["input"]["text"].as_str()?
            );
            json!({"hits": [{"id": "echo", "title": "Echo", "passages": [{"text": text}]}]})
        }
        _ => return None,
    })
}
